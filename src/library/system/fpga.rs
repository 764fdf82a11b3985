//! The FPGA, its bridges and Altera's driver, in mainline's sysfs and the vendors' older ones.

use super::{System, parse};

/// Where Altera's 3.x kernels and Xilinx's older ones show the chip's state, and what means loaded.
const LIVE_STATES: [(&str, &str); 2] = [
    ("sys/class/fpga/fpga0/status", "user mode"),
    ("sys/bus/platform/drivers/xdevcfg/f8007000.devcfg/prog_done", "1"),
];

/// A state in sysfs: the FPGA is configured, or a bridge is enabled.
#[derive(Clone, Debug, Default)]
pub struct Switch {
    pub is_on: bool,
    /// The attribute's path.
    pub file: String,
    pub value: String,
    /// The kernel read it at boot, and since then has followed only its own loads.
    pub is_remembered: bool,
}

impl System {
    /// The user's word (`is_assumed`) counts unless the kernel asks the hardware each time.
    pub fn fpga(&self, is_assumed: bool) -> Option<Switch> {
        let mainline = self.switch("sys/class/fpga_manager/fpga0/state", "operating");
        let state = mainline.map(|state| Switch { is_remembered: true, ..state });
        let says_nothing = self.chip().is_some_and(|chip| chip.hides_boot_design);
        let state = state.filter(|state| !(says_nothing && state.value == "unknown"));
        let asked_each_time =
            || LIVE_STATES.into_iter().find_map(|(path, on)| self.switch(path, on));
        match state.or_else(asked_each_time) {
            None | Some(Switch { is_remembered: true, .. }) if is_assumed => {
                Some(Switch { is_on: true, ..Switch::default() })
            }
            state => state,
        }
    }

    pub fn fpga_configured(&self, is_assumed: bool) -> Option<bool> {
        self.fpga(is_assumed).map(|state| state.is_on)
    }

    /// The bridges that the kernel lists, by name. One that is not listed may still be enabled.
    pub fn bridges(&self) -> Vec<(String, Switch)> {
        let mainline = self.files.list("sys/class/fpga_bridge").into_iter().filter_map(|entry| {
            let folder = format!("sys/class/fpga_bridge/{entry}");
            let name = self.files.require(&format!("{folder}/name"), parse::line)?;
            Some((name, self.listed_switch(&format!("{folder}/state"), "enabled")))
        });
        let altera = self.files.list("sys/class/fpga-bridge").into_iter().map(|name| {
            let state = self.listed_switch(&format!("sys/class/fpga-bridge/{name}/enable"), "1");
            (name, state)
        });
        mainline.chain(altera).collect()
    }

    pub fn has_fpga_driver(&self) -> bool {
        self.has_fpga_device() || self.has_fpga_module()
    }

    pub fn has_fpga_device(&self) -> bool {
        self.files.observe("/dev/acl0 exists", || self.files.root().join("dev/acl0").exists())
    }

    /// A PCIe card's driver has another name, and makes a /dev/acl0 too.
    pub fn has_fpga_module(&self) -> bool {
        let modules = self.files.read("proc/modules").unwrap_or_default();
        modules.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"aclsoc"))
    }

    fn switch(&self, path: &str, on: &str) -> Option<Switch> {
        let value = self.files.parse(path, parse::line)?;
        Some(Switch { is_on: value == on, file: format!("/{path}"), value, is_remembered: false })
    }

    /// A listed bridge whose state cannot be read is off: no key overrides that.
    fn listed_switch(&self, path: &str, on: &str) -> Switch {
        let unread =
            || Switch { file: format!("/{path}"), value: "unreadable".into(), ..Switch::default() };
        self.switch(path, on).unwrap_or_else(unread)
    }
}
