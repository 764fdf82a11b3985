//! A write or a read of a buffer, a rectangle or an image, which can be cut into parts.

use std::ptr::null;

use opencl_sys::*;

use crate::copy::Direction;
use crate::memory::Stager;
use crate::memory::ring::{Band, LEAST_STEP, Rows};
use crate::preload::opencl::object::Object;

/// How many events a command waits for, and their list.
pub type Waits = (cl_uint, *const cl_event);
pub const NO_WAITS: Waits = (0, null());

/// A shorter slice is not worth a command of its own.
const LEAST_SLICE: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Its offset is the row of its origin.
    Plain,
    Rect {
        pitches: [usize; 2],
    },
    Image {
        pixel_bytes: usize,
        has_slices: bool,
    },
}

/// Its constructors give `None` unless all of its parts are valid calls.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub direction: Direction,
    pub mem: Object,
    pub form: Form,
    origin: [usize; 3],
    pub host: Rows,
}

/// The pitches as they are meant, if they are valid.
fn pitches([row, slice]: [usize; 2], [row_bytes, rows, _]: [usize; 3]) -> Option<[usize; 2]> {
    let row =
        Some(if row == 0 { row_bytes } else { row }).filter(|&it| it >= row_bytes && it > 0)?;
    let least = row.checked_mul(rows)?;
    Some([row, if slice == 0 { least } else { slice }])
        .filter(|it| it[1] >= least && it[1] % row == 0)
}

/// The offsets of the first byte and past the last.
fn extent(origin: [usize; 3], region: [usize; 3], [row, slice]: [usize; 2]) -> Option<[usize; 2]> {
    let offset = |[x, y, z]: [usize; 3]| {
        z.checked_mul(slice)?.checked_add(y.checked_mul(row)?)?.checked_add(x)
    };
    let first = offset(origin)?;
    let is_in_row =
        origin[0].checked_add(region[0])? <= row && (1..=LEAST_STEP).contains(&region[0]);
    Some([
        first,
        first.checked_add(offset([
            region[0],
            region[1].checked_sub(1)?,
            region[2].checked_sub(1)?,
        ])?)?,
    ])
    .filter(|_| is_in_row)
}

fn type_of(mem: Object) -> Option<cl_uint> {
    mem.info(mem.cl.clGetMemObjectInfo, CL_MEM_TYPE)
}

impl Transfer {
    pub fn plain(
        direction: Direction,
        mem: Object,
        (offset, len): (usize, usize),
        host: *mut u8,
    ) -> Option<Self> {
        let is_valid = len > 0
            && type_of(mem)? == CL_MEM_OBJECT_BUFFER
            && offset.checked_add(len)? <= mem.memory_bytes();
        is_valid.then_some(Self {
            direction,
            mem,
            form: Form::Plain,
            origin: [0, offset, 0],
            host: Rows::plain(host, len),
        })
    }

    /// Each side is an origin with its pitches, and the buffer's comes first.
    pub fn rect(
        direction: Direction,
        mem: Object,
        region: [usize; 3],
        sides: [([usize; 3], [usize; 2]); 2],
        host: *mut u8,
    ) -> Option<Self> {
        let [(origin, given), (host_origin, host_given)] = sides;
        let (own, host_pitches) = (pitches(given, region)?, pitches(host_given, region)?);
        let ([_, end], [skipped, _]) =
            (extent(origin, region, own)?, extent(host_origin, region, host_pitches)?);
        let host = Rows { start: host.wrapping_add(skipped), region, pitches: host_pitches };
        let is_valid = type_of(mem)? == CL_MEM_OBJECT_BUFFER && end <= mem.memory_bytes();
        is_valid.then_some(Self { direction, mem, form: Form::Rect { pitches: own }, origin, host })
    }

    pub fn image(
        direction: Direction,
        mem: Object,
        [origin, pixels]: [[usize; 3]; 2],
        given: [usize; 2],
        host: *mut u8,
    ) -> Option<Self> {
        let kind = type_of(mem)?;
        let size = |name| mem.info::<usize>(mem.cl.clGetImageInfo, name);
        let slices = match kind {
            CL_MEM_OBJECT_IMAGE2D if given[1] == 0 => 1,
            CL_MEM_OBJECT_IMAGE3D => size(CL_IMAGE_DEPTH)?,
            CL_MEM_OBJECT_IMAGE2D_ARRAY => size(CL_IMAGE_ARRAY_SIZE)?,
            _ => return None,
        };
        // An extension's format may have several planes.
        let [order, _]: [cl_uint; 2] = mem.info(mem.cl.clGetImageInfo, CL_IMAGE_FORMAT)?;
        let (sizes, pixel_bytes) =
            ([size(CL_IMAGE_WIDTH)?, size(CL_IMAGE_HEIGHT)?, slices], size(CL_IMAGE_ELEMENT_SIZE)?);
        let fits = (0..3).all(|axis| {
            origin[axis].checked_add(pixels[axis]).is_some_and(|end| end <= sizes[axis])
        });
        let region = [pixels[0].checked_mul(pixel_bytes)?, pixels[1], pixels[2]];
        let host = Rows { start: host, region, pitches: pitches(given, region)? };
        extent([0; 3], region, host.pitches)?;
        let form = Form::Image { pixel_bytes, has_slices: kind != CL_MEM_OBJECT_IMAGE2D };
        (fits && (CL_R..=CL_RGBx).contains(&order)).then_some(Self {
            direction,
            mem,
            form,
            origin,
            host,
        })
    }

    pub fn has_thin_slices(&self) -> bool {
        let [row_bytes, rows, slices] = self.host.region;
        slices > 1 && row_bytes * rows < LEAST_SLICE
    }

    /// How many equal units `part` can cut it into.
    pub fn units(&self) -> usize {
        if self.host.region[2] == 1 { self.host.region[1] } else { 1 }
    }

    pub fn part(&self, units: std::ops::Range<usize>) -> Self {
        if units.len() == self.units() { *self } else { self.band(Band { slice: 0, rows: units }) }
    }

    fn band(&self, Band { slice, rows }: Band) -> Self {
        let ([x, y, z], region) = (self.origin, [self.host.region[0], rows.len(), 1]);
        let host = Rows { start: self.host.at(slice, rows.start), region, ..self.host };
        Self { origin: [x, y + rows.start, z + slice], host, ..*self }
    }

    /// Its first byte or pixel. As a command, that has the type of the whole, and gets the same checks.
    pub fn first_element(&self) -> Self {
        let bytes = if let Form::Image { pixel_bytes, .. } = self.form { pixel_bytes } else { 1 };
        Self { host: Rows { region: [bytes, 1, 1], ..self.host }, ..*self }
    }

    /// Gives OpenCL's status. It does not block.
    ///
    /// # Safety
    /// As for that call of OpenCL's.
    pub unsafe fn enqueue(
        &self,
        queue: cl_command_queue,
        (count, list): Waits,
        event: *mut cl_event,
    ) -> cl_int {
        let (cl, mem, is_write) = (self.mem.cl, self.mem.raw(), self.direction == Direction::Write);
        let (Rows { start, region, pitches: [row, slice] }, origin) = (self.host, self.origin);
        macro_rules! either {
            ($write:ident, $read:ident, $($argument:expr),*) => {
                match is_write {
                    true => cl.$write.map(|call| call(queue, mem, CL_FALSE, $($argument,)* start.cast(), count, list, event)),
                    false => cl.$read.map(|call| call(queue, mem, CL_FALSE, $($argument,)* start.cast(), count, list, event)),
                }
            };
        }
        // SAFETY: the caller's duties are the same.
        let status = unsafe {
            match self.form {
                Form::Plain => {
                    either!(clEnqueueWriteBuffer, clEnqueueReadBuffer, origin[1], region[1])
                }
                Form::Rect { pitches } => either!(
                    clEnqueueWriteBufferRect,
                    clEnqueueReadBufferRect,
                    origin.as_ptr(),
                    [0; 3].as_ptr(),
                    region.as_ptr(),
                    pitches[0],
                    pitches[1],
                    row,
                    slice
                ),
                Form::Image { pixel_bytes, has_slices } => {
                    let (pixels, slice) = (
                        [region[0] / pixel_bytes, region[1], region[2]],
                        if has_slices { slice } else { 0 },
                    );
                    either!(
                        clEnqueueWriteImage,
                        clEnqueueReadImage,
                        origin.as_ptr(),
                        pixels.as_ptr(),
                        row,
                        slice
                    )
                }
            }
        };
        status.unwrap_or(CL_INVALID_OPERATION)
    }

    /// Has the runtime make it in its own way, on the stager's queue, and waits.
    ///
    /// # Safety
    /// The buffer is live, and the program lends the host's bytes until this returns.
    pub unsafe fn by_runtime(&self, stager: &Stager) -> Option<()> {
        // SAFETY: the caller guarantees both.
        let event =
            stager.queue.start(|queue, event| unsafe { self.enqueue(queue, NO_WAITS, event) });
        event.ok()?.wait().ok().map(drop)
    }

    /// # Safety
    /// As for `by_runtime`. Behind a link, the stager's ring has a block. Elsewhere the form is plain.
    pub unsafe fn staged(&self, stager: &mut Stager) -> Option<()> {
        let (mem, offset, start, len) =
            (self.mem.raw(), self.origin[1], self.host.start, self.host.len());
        // SAFETY: the caller guarantees all of it, and a band fits the slot that it is given.
        unsafe {
            match (stager.ring.blocks(), self.direction) {
                (0, Direction::Write) => {
                    stager.write(mem, offset, std::slice::from_raw_parts(start, len)).ok()
                }
                (0, Direction::Read) => {
                    stager.read(mem, offset, std::slice::from_raw_parts_mut(start, len)).ok()
                }
                _ => {
                    let start_dma = |band, slot| {
                        let mut part = self.band(band);
                        (part.host.start, part.host.pitches) = (slot, [part.host.region[0], 0]);
                        stager.queue.start(|queue, event| part.enqueue(queue, NO_WAITS, event))
                    };
                    stager.through_ring(self.direction, self.host, start_dma).ok().map(drop)
                }
            }
        }
    }
}
