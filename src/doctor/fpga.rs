//! The FPGA's state, and its bridges.

use crate::config::{Config, Region};
use crate::memory::region;
use crate::report::{Finding, Id, Severity};
use crate::system::{Fix, Registers, Switch, System};

pub const BY_U_BOOT: &str = "Have U-Boot load your design's .rbf with fpga load, and then run \
    bridge enable, before Linux starts. Only U-Boot can set up the FPGA's ports to the DDR: a \
    design that uses them hangs if Linux or JTAG loaded it first.";

/// The chip's own register, if it was read, outranks the kernel and the configuration.
pub fn not_configured(
    system: &System,
    config: &Config,
    registers: Option<&Registers>,
) -> Option<Finding> {
    let mut fpga_side =
        config.regions.iter().filter(|it| region::is_behind_bridge(it, system)).peekable();
    let is_assumed = match fpga_side.peek() {
        Some(_) => fpga_side.all(|region| region.assume_fpga_configured),
        None => config.opencl.assume_fpga_configured,
    };
    let state = system.fpga(is_assumed).filter(|state| !state.is_on);
    let by_kernel = state.as_ref().map(|it| format!("{} is {:?}.", it.file, it.value));
    let assume = "add this to the configuration, under [opencl] and under each [[region]] \
                 behind a bridge:\n  \
                 assume_fpga_configured = true";
    let (summary, evidence, remedy) = match registers {
        Some(read) if read.fpga_is_configured() => (
            "the FPGA holds a design that the kernel has not noticed, so socmem leaves it alone",
            format!("The chip says that the FPGA is in user mode, but {}", by_kernel?),
            format!("For as long as that design is loaded, {assume}"),
        ),
        Some(read) => (
            "the FPGA holds no design, so an access to it can hang the board",
            format!("The chip says that the FPGA is {}.", read.fpga_mode_name()),
            how_to_load(system),
        ),
        None if state?.is_remembered => (
            "the kernel knows of no design in the FPGA, so OpenCL and memory behind a bridge are \
             skipped",
            format!("{} The kernel does not notice a design that JTAG loads.", by_kernel?),
            format!(
                "{}\nIf you are sure that a design is loaded{}, {assume}",
                how_to_load(system),
                system
                    .chip()
                    .and_then(|it| it.registers)
                    .map_or("", |_| { " (socmem doctor --registers asks the chip)" })
            ),
        ),
        None => (
            "the FPGA holds no design, so OpenCL and memory behind a bridge are skipped",
            by_kernel?,
            how_to_load(system),
        ),
    };
    let (id, summary) = (Id::FpgaNotConfigured, summary.into());
    Some(Finding { id, severity: Severity::Warning, summary, evidence, remedy })
}

fn how_to_load(system: &System) -> String {
    if !system.has_fix(Fix::UBootBridges) {
        return "Load your design as your board's manual says.".into();
    }
    let for_opencl = match system.has_fix(Fix::PatchedDriver) {
        true => " For OpenCL, that is the board package's .rbf.",
        false => "",
    };
    format!("{BY_U_BOOT}{for_opencl} Check the MSEL switches if loading fails.")
}

pub fn bridge_disabled(region: &Region, bridge: &str, state: &Switch, system: &System) -> Finding {
    let Switch { file, value, .. } = state;
    // The kernel's copy of a write-only register makes each of a pair hide the other.
    let (bridges, why) = match system.chip().filter(|chip| chip.has_fix(Fix::UBootBridges)) {
        Some(chip) => (
            chip.bridges.keys().map(String::as_str).collect(),
            "Enable both bridges, since enabling one alone hides the other. ",
        ),
        None => (vec![bridge], ""),
    };
    let how = if file.ends_with("/enable") {
        let line = |name: &&str| format!("\n  echo 1 > /sys/class/fpga-bridge/{name}/enable");
        let lines: String = bridges.iter().map(line).collect();
        format!("Once your design answers at that address, run as root:{lines}")
    } else {
        format!(
            "This kernel has no switch in sysfs. Set this in the device tree for {}, and \
             reboot:\n  bridge-enable = <1>;",
            bridges.join(" and ")
        )
    };
    Finding {
        id: Id::BridgeDisabled,
        severity: Severity::Warning,
        summary: format!(
            "the bridge {bridge} is not enabled, so region {:?} is never touched",
            region.name
        ),
        evidence: format!("{file} is {value:?}. An access there would hang the board."),
        remedy: format!("{why}{how}"),
    }
}
