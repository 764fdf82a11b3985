//! Finds socmem's kernels: in the user's images, or by compiling the source that is built in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use opencl3::error_codes::CL_DEVICE_NOT_AVAILABLE;

use super::device::Device;
use super::kernel::Program;
use super::{ClError, Kernel, Queue, Settings};
use crate::installed::{BOARD_MANUAL, BUILD_AOCX};

/// The kernels of one image, and the file of `kernels/` that has them.
#[derive(Clone, Copy)]
pub struct KernelFile {
    /// The name to give to `build-aocx`.
    pub image: &'static str,
    pub source: &'static str,
    /// A kernel that every build of the image has.
    pub landmark: &'static str,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum KernelError {
    #[error(
        "no socmem image has these kernels; on a PC with Altera's compiler, build one with \
         `{BUILD_AOCX} --board NAME {0}`, and give it with --image or in [opencl] images"
    )]
    NoImage(&'static str),
    #[error(
        "the design in the FPGA has no socmem kernels for this case; load them with `aocl program \
         /dev/acl0 {0}.aocx`, or set reprogram = true in [opencl]"
    )]
    OtherDesign(&'static str),
    #[error(
        "the design in the FPGA has no socmem kernels for this case, and this kernel has no \
         /dev/fpga0 to load {0}.aocx through; have U-Boot load that design, as {BOARD_MANUAL} says"
    )]
    OtherDesignUntilBoot(&'static str),
    #[error(
        "the runtime cannot reprogram the FPGA, since this kernel has no /dev/fpga0; remove \
         reprogram = true from [opencl], and have U-Boot load the design, as {BOARD_MANUAL} says"
    )]
    CannotReprogram,
    #[error("the runtime failed to load {} into the FPGA: {cause}; reboot before you use it again", path.display())]
    ReprogramFailed { path: PathBuf, cause: ClError },
    #[error("the kernel needs work-groups of {needed} items, and this device allows it {most}")]
    GroupTooLarge { needed: usize, most: usize },
    #[error(
        "loading an image would reprogram this FPGA; allow it with reprogram = true in [opencl]"
    )]
    WouldReprogram,
    #[error("cannot read the image {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: String },
    #[error(
        "{device} refused the image {}: {cause}; it was likely built for another board or SDK \
         version, so rebuild it with `{BUILD_AOCX} --board NAME`", path.display()
    )]
    Refused { path: PathBuf, device: String, cause: ClError },
    #[error("the image leaves out the widest kernels; `{BUILD_AOCX} --wide` adds them")]
    LeftOut,
    #[error("the device has no channels; they need an Altera or Intel FPGA, or its emulator")]
    NoChannels,
    #[error("the runtime could not compile the kernels: {0}: {1}")]
    Compile(ClError, String),
}

pub struct KernelLoader {
    images: Vec<PathBuf>,
    reprogram: bool,
    has_fpga_loader: bool,
    /// By the image's name.
    loaded: HashMap<&'static str, Result<Option<Program>, KernelError>>,
    /// By the source, which may serve several images.
    compiled: HashMap<&'static str, Result<Program, KernelError>>,
}

impl KernelLoader {
    pub fn new(queue: &Queue, settings: &Settings) -> Self {
        let facts = &queue.device().facts;
        let use_installed = settings.images.is_empty() && facts.vendor_runtime;
        let images = if use_installed { &settings.installed_images } else { &settings.images };
        Self {
            images: images.clone(),
            reprogram: settings.reprogram,
            has_fpga_loader: settings.has_fpga_loader || !facts.is_altera_soc(),
            loaded: HashMap::new(),
            compiled: HashMap::new(),
        }
    }

    pub fn kernel(
        &mut self,
        queue: &Queue,
        file: KernelFile,
        name: &str,
    ) -> Result<Kernel, KernelError> {
        let kernel = self.program(queue, file)?.kernel(name).map_err(|_| KernelError::LeftOut)?;
        match kernel.group_beyond_limit(queue) {
            Some((needed, most)) => Err(KernelError::GroupTooLarge { needed, most }),
            None => Ok(kernel),
        }
    }

    fn program(&mut self, queue: &Queue, file: KernelFile) -> Result<&Program, KernelError> {
        if !self.loaded.contains_key(file.image) {
            self.loaded.insert(file.image, self.find_in_images(queue, file));
        }
        let device = queue.device();
        match self.loaded[file.image].as_ref().map_err(Clone::clone)? {
            Some(program) => Ok(program),
            None if device.has_compiler => {
                let compiled = self.compiled.entry(file.source);
                compiled.or_insert_with(|| compile(queue, file)).as_ref().map_err(Clone::clone)
            }
            None if !device.facts.vendor_runtime || self.reprogram || self.images.is_empty() => {
                Err(KernelError::NoImage(file.image))
            }
            None if self.has_fpga_loader => Err(KernelError::OtherDesign(file.image)),
            None => Err(KernelError::OtherDesignUntilBoot(file.image)),
        }
    }

    /// Without `reprogram`, Altera's runtime takes its kernels from the FPGA and not from the
    /// image. So finding the landmark shows that the loaded design is ours.
    fn find_in_images(
        &self,
        queue: &Queue,
        file: KernelFile,
    ) -> Result<Option<Program>, KernelError> {
        let facts = &queue.device().facts;
        if self.images.is_empty() {
            return Ok(None);
        }
        if facts.is_fpga() && !facts.vendor_runtime && !self.reprogram {
            return Err(KernelError::WouldReprogram);
        }
        // The runtime would not notice, and would launch kernels in whatever design is there.
        if self.reprogram && !self.has_fpga_loader {
            return Err(KernelError::CannotReprogram);
        }
        // Each load may reprogram the FPGA, so an image that names the kernel goes first.
        let images: Vec<_> = self.images.iter().map(|path| read(path)).collect::<Result<_, _>>()?;
        let (likely, others): (Vec<_>, _) =
            images.into_iter().partition(|(_, bytes)| names(bytes, file.landmark));
        let mut refusal = None;
        for (path, bytes) in likely.into_iter().chain(others) {
            match Program::load(queue, &bytes, self.reprogram) {
                Ok(program) if program.kernel(file.landmark).is_ok() => return Ok(Some(program)),
                Ok(_) => {}
                Err(cause) if cause.code == CL_DEVICE_NOT_AVAILABLE => {
                    return Err(KernelError::ReprogramFailed { path: path.into(), cause });
                }
                Err(cause) => {
                    let device = format!("{} ({}, {})", facts.name, facts.platform, facts.version);
                    refusal.get_or_insert(KernelError::Refused {
                        path: path.into(),
                        device,
                        cause,
                    });
                }
            }
        }
        refusal.map_or(Ok(None), Err)
    }
}

fn compile(queue: &Queue, file: KernelFile) -> Result<Program, KernelError> {
    Program::compile(queue, file.source, &build_options(queue.device())).map_err(|(error, log)| {
        KernelError::Compile(error, log.lines().next().unwrap_or_default().to_owned())
    })
}

/// `socmem_global_16` does not name `socmem_global_1`.
fn names(image: &[u8], kernel: &str) -> bool {
    let is_name = |text: &[u8]| matches!(text.strip_prefix(kernel.as_bytes()), Some([next]) if !next.is_ascii_digit());
    image.windows(kernel.len() + 1).any(is_name)
}

fn read(path: &Path) -> Result<(&Path, Vec<u8>), KernelError> {
    let unreadable = |error: std::io::Error| KernelError::Unreadable {
        path: path.into(),
        cause: error.to_string(),
    };
    Ok((path, std::fs::read(path).map_err(unreadable)?))
}

/// Asks for every kernel, with channels in this device's spelling.
fn build_options(device: &Device) -> String {
    let channels = match device.facts.has_channels {
        true if device.extensions.contains("cl_altera_channels") => {
            "-DSOCMEM_AOC -DSOCMEM_CHANNELS_ALTERA"
        }
        true => "-DSOCMEM_AOC -DSOCMEM_CHANNELS_INTEL",
        false => "",
    };
    format!("-w -DSOCMEM_WIDE {channels}")
}
