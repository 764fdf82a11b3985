//! What the chip's status registers say, for `doctor --registers`.

use super::fpga::BY_U_BOOT;
use crate::report::{Finding, Id, Severity};
use crate::system::{Registers, System};
use crate::units;

const ID: Id = Id::Registers;

pub fn findings(system: &System, reading: &Result<Registers, String>) -> Vec<Finding> {
    match reading {
        Ok(read) => ports_in_reset(read).into_iter().chain([status(system, read)]).collect(),
        Err(cause) => vec![not_read(system, cause)],
    }
}

fn status(system: &System, read: &Registers) -> Finding {
    let switch = |bit: u32| if bit == 0 { "off" } else { "on" };
    let width = match read.ddr_data_bits() {
        Some(bits) => format!("{bits} data bits wide"),
        None => format!("of unknown width (the register holds {})", read.ddr_bits),
    };
    let peak = read.ddr_data_bits().and_then(|bits| system.ddr_peak_bytes_per_s(bits));
    let evidence = [
        format!("FPGA: {}.", read.fpga_mode_name()),
        format!("DDR: {width}, ECC {}.", switch(read.ddr_has_ecc)),
        format!(
            "FPGA-to-SDRAM ports: {} out of reset (fpgaportrst is {:#x}).",
            read.sdram_ports.count_ones(),
            read.sdram_ports
        ),
        format!(
            "L2 cache: shared override {}, data prefetch {}, double linefill {}.",
            switch(read.l2_shared_override),
            switch(read.l2_data_prefetch),
            switch(read.l2_double_linefill)
        ),
    ];
    Finding {
        id: ID,
        severity: Severity::Info,
        summary: format!("the FPGA is {}, and the DDR is {width}", read.fpga_mode_name()),
        evidence: evidence.join("\n"),
        remedy: peak.map_or("Nothing needs to change.".into(), |peak| {
            let peak = units::rate(peak);
            format!("To measure against this DDR's own peak, add this to [board] in the configuration:\n  ceiling = {peak:?}")
        }),
    }
}

fn ports_in_reset(read: &Registers) -> Option<Finding> {
    (read.sdram_ports == 0).then(|| Finding {
        id: Id::SdramPortsInReset,
        severity: Severity::Warning,
        summary: "the FPGA's ports to the DDR are all in reset, so a design that uses them hangs"
            .into(),
        evidence: "The register fpgaportrst is 0. That is harmless only if your design has no FPGA-to-SDRAM \
                   port. OpenCL's shared buffers go through one."
            .into(),
        remedy: BY_U_BOOT.into(),
    })
}

fn not_read(system: &System, cause: &str) -> Finding {
    let (severity, remedy) = match system.chip().and_then(|chip| chip.registers) {
        Some(_) => (Severity::Warning, "Run socmem doctor --registers as root, on the board."),
        None => (Severity::Info, "Nothing needs to change: every other check was made."),
    };
    Finding {
        id: ID,
        severity,
        summary: "no status register was read".into(),
        evidence: format!("The attempt ended with: {cause}."),
        remedy: remedy.into(),
    }
}
