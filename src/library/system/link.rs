//! The ceiling of a card's PCIe link.

use super::{System, parse};

const DEVICES: &str = "sys/bus/pci/devices";
/// Altera and Xilinx.
const FPGA_VENDORS: [u64; 2] = [0x1172, 0x10ee];
/// NVIDIA, AMD and Intel. A server's management chip is a display controller too, but no GPU.
const GPU_VENDORS: [u64; 3] = [0x10de, 0x1002, 0x8086];
const DISPLAY_CLASS: u64 = 0x03;
const ACCELERATOR_CLASS: u64 = 0x12;

impl System {
    /// Bytes per second in one direction, and where that figure comes from. With no address,
    /// of the machine's FPGA or GPU card, if it has just one.
    pub fn link_ceiling(&self, pci_address: Option<&str>) -> Option<(f64, String)> {
        let address = pci_address.map(str::to_lowercase).or_else(|| self.only_card())?;
        // An idle card slows its link, so what counts is the most that both ends can do.
        let (mut speed, mut lanes) = self.link_limits(&address)?;
        if let Some((port_speed, port_lanes)) = self.link_limits(&format!("{address}/..")) {
            (speed, lanes) = (speed.min(port_speed), lanes.min(port_lanes));
        }
        let payload_share = match speed {
            ..=5.0 => 8.0 / 10.0,
            ..=32.0 => 128.0 / 130.0,
            _ => 242.0 / 256.0,
        };
        let source = format!("PCIe {speed} GT/s x{lanes} at {address}, from sysfs");
        Some((speed * 1e9 * payload_share / 8.0 * lanes as f64, source))
    }

    /// Gigatransfers per second, and lanes.
    fn link_limits(&self, device: &str) -> Option<(f64, u64)> {
        let speed = self.files.parse(&format!("{DEVICES}/{device}/max_link_speed"), parse::line)?;
        let lanes = self.pci_number(device, "max_link_width").filter(|it| (1..=32).contains(it))?;
        Some((speed.split(' ').next()?.parse().ok()?, lanes))
    }

    fn only_card(&self) -> Option<String> {
        let is_card = |address: &String| {
            let vendor = self.pci_number(address, "vendor").unwrap_or(0);
            let class = self.pci_number(address, "class").unwrap_or(0) >> 16;
            let is_gpu = class == DISPLAY_CLASS && GPU_VENDORS.contains(&vendor);
            (is_gpu || class == ACCELERATOR_CLASS || FPGA_VENDORS.contains(&vendor))
                && self.link_limits(address).is_some()
        };
        let mut cards: Vec<String> = self.files.list(DEVICES).into_iter().filter(is_card).collect();
        // The functions of one card share its link.
        cards.dedup_by(|one, other| one.split('.').next() == other.split('.').next());
        cards.pop().filter(|_| cards.is_empty())
    }

    fn pci_number(&self, device: &str, name: &str) -> Option<u64> {
        self.files.parse(&format!("{DEVICES}/{device}/{name}"), parse::number)
    }
}
