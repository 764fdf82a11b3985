//! Opening and closing a buffer, and what it says of itself.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::arguments::{Out, c_string, given, invalid};
use super::handle::{Handle, create, on_host, query};
use super::status::status;
use crate::copy::MappingType;
use crate::memory::Buffer;
use crate::memory::region::Purpose;

/// In the order of the header's numbers.
const MAPPING_TYPES: [MappingType; 3] =
    [MappingType::Cached, MappingType::WriteCombined, MappingType::StronglyOrdered];
const COHERENT: c_int = 3;

#[unsafe(no_mangle)]
unsafe extern "C" fn socmem_open(
    path: *const c_char,
    mapping: *const c_char,
    buffer: Out<Box<Handle>>,
) -> c_int {
    // SAFETY: each is null or a C string.
    let [path, mapping] = [path, mapping].map(|text| unsafe { c_string(text) });
    create(buffer, || {
        let path = OsStr::from_bytes(given(path, "path")?.to_bytes());
        Ok(Buffer::open(path, mapping.map(CStr::to_string_lossy).as_deref())?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn socmem_open_region(
    config: *const c_char,
    name: *const c_char,
    mapping: *const c_char,
    buffer: Out<Box<Handle>>,
) -> c_int {
    // SAFETY: each is null or a C string.
    unsafe { open_region([config, name, mapping], Purpose::Program, buffer) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn socmem_open_region_read_only(
    config: *const c_char,
    name: *const c_char,
    mapping: *const c_char,
    buffer: Out<Box<Handle>>,
) -> c_int {
    // SAFETY: each is null or a C string.
    unsafe { open_region([config, name, mapping], Purpose::Reading, buffer) }
}

unsafe fn open_region(
    texts: [*const c_char; 3],
    purpose: Purpose,
    buffer: Out<Box<Handle>>,
) -> c_int {
    // SAFETY: the caller guarantees each.
    let [config, name, mapping] = texts.map(|text| unsafe { c_string(text) });
    create(buffer, || {
        let config = config.map(|path| Path::new(OsStr::from_bytes(path.to_bytes())));
        let (name, mapping) = (given(name, "name")?, mapping.map(CStr::to_string_lossy));
        Ok(Buffer::configured(config, &name.to_string_lossy(), mapping.as_deref(), purpose)?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn socmem_allocate_shared(
    queue: *mut c_void,
    len: usize,
    buffer: Out<Box<Handle>>,
) -> c_int {
    // SAFETY: the caller guarantees a queue that is not null.
    create(buffer, || Ok(unsafe { Buffer::allocate_shared(queue, len) }?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn socmem_from_cl_mem(
    queue: *mut c_void,
    mem: *mut c_void,
    buffer: Out<Box<Handle>>,
) -> c_int {
    // SAFETY: the caller guarantees both, where they are not null.
    create(buffer, || Ok(unsafe { Buffer::from_cl_mem(queue, mem) }?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn socmem_from_ptr(
    mapped: *mut c_void,
    len: usize,
    mapping_type: c_int,
    buffer: Out<Box<Handle>>,
) -> c_int {
    create(buffer, || {
        if mapping_type == COHERENT {
            // SAFETY: the caller keeps the span mapped.
            return Ok(unsafe { Buffer::from_coherent_ptr(mapped.cast(), len) }?);
        }
        let Some(&mapping) = MAPPING_TYPES.get(mapping_type as usize) else {
            let known =
                "SOCMEM_CACHED, SOCMEM_WRITE_COMBINED, SOCMEM_STRONGLY_ORDERED or SOCMEM_COHERENT";
            return Err(invalid(format!("{mapping_type} is no mapping type; give {known}")));
        };
        // SAFETY: the caller keeps the span mapped.
        Ok(unsafe { Buffer::from_ptr(mapped.cast(), len, mapping) }?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn socmem_close(buffer: Option<Box<Handle>>) {
    status(|| {
        drop(buffer);
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn socmem_len(buffer: Option<&Handle>, len: Out<usize>) -> c_int {
    query(buffer, len, "len", |buffer| Some(buffer.len()))
}

#[unsafe(no_mangle)]
extern "C" fn socmem_physical_address(buffer: Option<&Handle>, address: Out<u64>) -> c_int {
    query(buffer, address, "address", Buffer::physical_address)
}

#[unsafe(no_mangle)]
extern "C" fn socmem_mapping_type(buffer: Option<&Handle>, mapping_type: Out<c_int>) -> c_int {
    query(buffer, mapping_type, "mapping_type", |buffer| {
        MAPPING_TYPES.iter().position(|&it| it == buffer.mapping_type()).map(|it| it as c_int)
    })
}

#[unsafe(no_mangle)]
extern "C" fn socmem_data(buffer: Option<&Handle>, data: Out<*mut u8>) -> c_int {
    on_host(buffer, |buffer| {
        given(data, "data")?.write(buffer.data());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn socmem_cl_mem(buffer: Option<&Handle>, mem: Out<*mut c_void>) -> c_int {
    query(buffer, mem, "mem", Buffer::cl_mem)
}
