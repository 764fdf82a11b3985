//! `driver-version`: Altera's runtime refused the driver that is loaded.

use super::finding;
use crate::bench::record::Record;
use crate::report::{Finding, Id};

/// The runtime says so only in print: "Kernel driver version is 16.0.. Expected version 14.0".
pub fn version(record: &Record) -> Option<Finding> {
    let is_refusal = |note: &&String| note.to_lowercase().contains("kernel driver version is");
    let note = record.notes.iter().find(is_refusal)?;
    let summary = "the OpenCL runtime refuses the loaded driver, which is of another version";
    let remedy = "Take the runtime and the driver from one release. Either set INTELFPGAOCLSDKROOT \
        (ALTERAOCLSDKROOT up to 17.0) to the runtime of the driver's version, or load the \
        aclsoc_drv.ko of this runtime's board package at the next boot. If socmem's service loads \
        the driver, change SOCMEM_DRIVER in /etc/socmem/environment.";
    Some(finding(Id::DriverVersion, true, summary.into(), note.clone(), remedy.into()))
}
