//! What OpenCL on the FPGA needs: the driver, Altera's runtime, an image, and a free device.

use std::path::Path;

use crate::config::Config;
use crate::installed::BUILD_AOCX;
use crate::report::{Finding, Id, Severity};
use crate::system::vendor::{Installation, SERVICE_ENVIRONMENT};
use crate::system::{Fix, Switch, System};

pub fn problems(system: &System, config: &Config) -> Vec<Finding> {
    let installed = installation(system, config);
    let installed = installed.as_ref();
    [
        driver_missing(system, config, installed),
        runtime_missing(system, config, installed),
        device_busy(system),
    ]
    .into_iter()
    .flatten()
    .collect()
}

pub fn image_missing(system: &System, config: &Config) -> Option<Finding> {
    let installed = installation(system, config)?;
    let (severity, evidence) = match &installed.missing_images[..] {
        [] if installed.runtime.is_none() || !installed.images.is_empty() => return None,
        [] => (
            Severity::Info,
            "The configuration names no image, and /usr/share/socmem has none.".to_owned(),
        ),
        missing => {
            (Severity::Warning, format!("The configuration names {missing:?}, which is not there."))
        }
    };
    Some(Finding {
        id: Id::ImageMissing,
        severity,
        summary: "an FPGA image (.aocx) is missing, so the cases that run its kernels are skipped"
            .into(),
        evidence,
        remedy: format!(
            "Copies and transfers are measured without one. For the rest, run `{BUILD_AOCX} \
             --board NAME` on a PC with Altera's compiler, and add the .aocx to images, \
             under [opencl] in the configuration."
        ),
    })
}

fn installation(system: &System, config: &Config) -> Option<Installation> {
    system.installation(config.opencl.library.as_deref(), &config.opencl.images)
}

fn driver_missing(
    system: &System,
    config: &Config,
    installed: Option<&Installation>,
) -> Option<Finding> {
    let is_needed =
        system.has_fix(Fix::PatchedDriver) || installed.is_some_and(|it| it.runtime.is_some());
    if !is_needed || system.has_fpga_device() {
        return None;
    }
    let (state, evidence, remedy) = if system.has_fpga_driver() {
        (
            "made no device",
            "/proc/modules lists aclsoc_drv, but there is no /dev/acl0.",
            "The module loads even if it fails to set the device up. This shows why:\n  \
             dmesg | grep -i acl"
                .to_owned(),
        )
    } else {
        (
            "is not loaded",
            "There is no /dev/acl0, and /proc/modules does not list aclsoc_drv.",
            format!(
                "Memory that is not OpenCL's is measured without it. {}",
                how_to_load(system, config, installed)
            ),
        )
    };
    Some(Finding {
        id: Id::DriverMissing,
        severity: Severity::Warning,
        summary: format!("Altera's OpenCL driver {state}, so OpenCL on the FPGA is skipped"),
        evidence: evidence.into(),
        remedy,
    })
}

/// The driver writes to the FPGA as it loads, and a write that nothing answers hangs the board.
fn how_to_load(system: &System, config: &Config, installed: Option<&Installation>) -> String {
    let is_off = |(name, state): &(String, Switch)| name == "lwhps2fpga" && !state.is_on;
    let configured = system.fpga_configured(config.opencl.assume_fpga_configured);
    if configured == Some(false) || system.bridges().iter().any(is_off) {
        return "Do not load it now: it writes to the FPGA, which would hang the board. First have \
                U-Boot load an OpenCL design and enable the bridges, then run socmem doctor again."
            .into();
    }
    let kernel = system.kernel().unwrap_or_else(|| "as it runs here".into());
    let Some(module) = installed.and_then(|it| it.module.as_deref()) else {
        return format!(
            "For OpenCL, build aclsoc_drv.ko for Linux {kernel}, in the board package's \
             arm32/driver (driver, before 17.1). Then run socmem doctor again."
        );
    };
    let word = shell_word(module);
    let mut remedy = format!(
        "For OpenCL, load it as root, but only if the FPGA holds an OpenCL design: it writes to \
         the FPGA, and any other design can hang the board. It must be built for Linux {kernel}.\n  \
         insmod {word}\n"
    );
    let named = system.service_driver().and_then(|path| std::fs::canonicalize(path).ok());
    remedy += &match named.as_deref() == Some(module) {
        true => {
            format!("{SERVICE_ENVIRONMENT} names it; the service's log says why it is not loaded.")
        }
        false => format!(
            "To have socmem's service load it at each start, put this line in \
             {SERVICE_ENVIRONMENT}:\n  SOCMEM_DRIVER={word}"
        ),
    };
    remedy
}

fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.chars().all(|it| it.is_ascii_alphanumeric() || "/._-".contains(it)) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''").replace('\n', " "))
}

fn runtime_missing(
    system: &System,
    config: &Config,
    installed: Option<&Installation>,
) -> Option<Finding> {
    const GET_IT: &str = "Unpack Altera's Runtime Environment for the Cyclone V SoC in /opt, or \
        set INTELFPGAOCLSDKROOT (ALTERAOCLSDKROOT up to 17.0), or name its libalteracl.so as \
        library, under [opencl] in the configuration.";
    let finding = |severity, summary: &str, evidence: String, remedy: &str| {
        let (summary, remedy) = (summary.to_owned(), remedy.to_owned());
        Some(Finding { id: Id::RuntimeMissing, severity, summary, evidence, remedy })
    };
    // A PCIe card has /dev/acl0 too, but its runtime is registered like any other.
    let has_other = installed.is_some_and(|it| it.has_other_runtime);
    let is_needed = system.has_fix(Fix::PatchedDriver) || (system.has_fpga_driver() && !has_other);
    match installed {
        None if is_needed => finding(
            Severity::Info,
            "whether Altera's OpenCL runtime is installed is unknown",
            "A copied tree holds no libraries.".into(),
            "Save the tree with socmem doctor --snapshot DIR, which notes what is installed.",
        ),
        None => None,
        Some(Installation { missing_library: Some(path), .. }) => finding(
            Severity::Error,
            "the configured OpenCL library is not there",
            format!("Under [opencl], the configuration sets library to {path:?}."),
            "Correct that path, or remove it so that socmem looks for a runtime itself.",
        ),
        Some(Installation { runtime: Some(path), board_library: None, .. }) => finding(
            Severity::Warning,
            "Altera's runtime lacks its board library, so it finds no device",
            format!("No libintel_soc32_mmd.so or libalterammdpcie.so goes with {path:?}."),
            "Set AOCL_BOARD_PACKAGE_ROOT to the board package that has it in arm32/lib.",
        ),
        Some(Installation { runtime: Some(_), .. }) => None,
        Some(_) if is_needed && !(has_other && config.opencl.library.is_some()) => finding(
            Severity::Warning,
            "Altera's OpenCL runtime was not found, so OpenCL on the FPGA is skipped",
            "No libalteracl.so is named by the configuration or the environment, or lies in a \
             usual folder."
                .into(),
            GET_IT,
        ),
        Some(_) if has_other => None,
        Some(_) => finding(
            Severity::Info,
            "no OpenCL runtime is installed, so OpenCL cases are skipped",
            "None is registered in /etc/OpenCL/vendors, and none is configured.".into(),
            "Install your device's runtime or, to try socmem on the CPU, pocl-opencl-icd.",
        ),
    }
}

fn device_busy(system: &System) -> Option<Finding> {
    let holder = system.fpga_device_holder()?;
    Some(Finding {
        id: Id::DeviceBusy,
        severity: Severity::Warning,
        summary: "another process uses the FPGA, so OpenCL cases are skipped".into(),
        evidence: format!("{holder} has /dev/acl0 open. A second context would reset its kernels."),
        remedy: format!("Wait for {holder} to end."),
    })
}
