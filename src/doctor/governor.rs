//! `cpu-governor`: a clock that moves makes rates move.

use crate::report::{Finding, Id, Severity};
use crate::system::System;

pub fn varies(system: &System) -> Option<Finding> {
    let governor = system.frequency_setting("scaling_governor").filter(|it| it != "performance")?;
    let mhz = |name| Some(system.frequency_setting(name)?.parse::<u64>().ok()? / 1000);
    let range = match (mhz("scaling_min_freq"), mhz("scaling_max_freq")) {
        (Some(least), Some(most)) if least == most => return None,
        (Some(least), Some(most)) => format!(", between {least} and {most} MHz"),
        _ => String::new(),
    };
    // These are a PC's defaults, and reach full speed well within a warm-up.
    let driver = system.frequency_setting("scaling_driver").unwrap_or_default();
    let is_quick = governor == "schedutil" || driver.contains("pstate");
    Some(Finding {
        id: Id::CpuGovernor,
        severity: if is_quick { Severity::Info } else { Severity::Warning },
        summary: "the CPU's clock is not held at its highest, so rates may be low or vary".into(),
        evidence: format!("The governor {governor:?} sets the first core's clock{range}."),
        remedy: "To hold it there until the next boot, run as root:\n  \
                 echo performance | tee /sys/devices/system/cpu/cpu*/cpufreq/scaling_governor"
            .into(),
    })
}
