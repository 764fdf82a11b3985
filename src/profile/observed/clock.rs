//! One clock for the host's calls and the device's commands.

use super::Observed;

/// Counts from the start of the first call or command.
#[derive(Clone, Copy)]
pub struct Clock {
    host_zero_ns: i128,
    device_zero_ns: i128,
}

impl Observed {
    /// Where the lag is unknown, the first command starts with the first call.
    pub fn clock(&self) -> Clock {
        let host = self.host_calls.iter().map(|call| i128::from(call.start_ns)).min();
        let device = self.events().map(|event| i128::from(event.start_ns)).min();
        match (host, device, self.device_clock_lag_ns.map(i128::from)) {
            (Some(host), Some(device), Some(lag)) => {
                let host_zero_ns = host.min(device + lag);
                Clock { host_zero_ns, device_zero_ns: host_zero_ns - lag }
            }
            _ => Clock { host_zero_ns: host.unwrap_or(0), device_zero_ns: device.unwrap_or(0) },
        }
    }
}

impl Clock {
    pub fn of_host(self, ns: u64) -> u64 {
        since(self.host_zero_ns, ns)
    }

    pub fn of_device(self, ns: u64) -> u64 {
        since(self.device_zero_ns, ns)
    }
}

fn since(zero_ns: i128, ns: u64) -> u64 {
    (i128::from(ns) - zero_ns).clamp(0, u64::MAX.into()) as u64
}
