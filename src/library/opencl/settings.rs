//! Which runtime, device and images a run is to use.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    /// What to load, in order, the OpenCL library last. Empty for the system's ICD loader.
    pub libraries: Vec<PathBuf>,
    pub device: Option<String>,
    pub images: Vec<PathBuf>,
    /// Tried on Altera's runtime if no image is named.
    pub installed_images: Vec<PathBuf>,
    pub reprogram: bool,
    /// The kernel has what Altera's SoC runtime, and `aocl program`, load an image through.
    pub has_fpga_loader: bool,
}
