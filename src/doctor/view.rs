//! `view-unavailable`: why Altera's buffers cannot be seen write-combined on this board.

use crate::config::Config;
use crate::memory::{Remapper, WhyUnavailable};
use crate::report::{Finding, Id, Severity, fix};
use crate::system::System;

pub fn unavailable(system: &System, config: &Config) -> Option<Finding> {
    if !system.has_fpga_module() {
        return None;
    }
    let is_strict = || {
        let options = system.kernel_config().unwrap_or_default();
        options.split(|&byte| byte == b'\n').any(|line| line == b"CONFIG_STRICT_DEVMEM=y")
    };
    let obstacle = match Remapper::new(system, config) {
        Ok(_) | Err(WhyUnavailable::NotRoot) if is_strict() => WhyUnavailable::Forbidden,
        Ok(_) => return None,
        Err(obstacle) => obstacle,
    };
    let remedy = match obstacle {
        WhyUnavailable::TurnedOff => {
            "Remove that line to let socmem map them write-combined.".to_owned()
        }
        WhyUnavailable::NotRoot => {
            "Run your program as root. The daemon already measures as root.".to_owned()
        }
        WhyUnavailable::NoCma => {
            "Give Linux a pool for shared buffers, with a boot argument such as cma=256M."
                .to_owned()
        }
        WhyUnavailable::OtherChip => {
            "On any other chip, the driver's own mapping is the only one.".to_owned()
        }
        _ => format!("Run {}, so that the driver itself does.", fix::new_driver()),
    };
    Some(Finding {
        id: Id::ViewUnavailable,
        severity: Severity::Info,
        summary: "OpenCL buffers keep the driver's own mapping, which has the cache turned off"
            .into(),
        evidence: format!(
            "socmem cannot map them write-combined, which would speed up writes, since {obstacle}."
        ),
        remedy,
    })
}
