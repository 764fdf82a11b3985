//! A PCI card under uio_pci_generic.
//!
//! That driver masks the card's interrupt when it comes, and leaves the unmasking to the program. It
//! also stops the card's DMA whenever anyone closes the device.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::error::Refusal;
use super::purpose::Purpose;
use crate::system::{Node, System};

/// Two bits of the command register, each as its byte in the configuration space and its mask there.
const BUS_MASTER: (u64, u8) = (4, 1 << 2);
const INTERRUPT_DISABLE: (u64, u8) = (5, 1 << 2);

/// A program that has the card to itself may open it, since the library then keeps it open until
/// the program ends. A reader is there to run beside the card's user, and so never may.
pub fn check_may_close(
    config: &Path,
    node: &Node,
    purpose: Purpose,
    system: &System,
) -> Result<(), Refusal> {
    let is_idle = || {
        let command = File::open(config).and_then(|config| byte(&config, BUS_MASTER.0));
        command.is_ok_and(|command| command & BUS_MASTER.1 == 0)
    };
    match (purpose, system.opener(node)) {
        (Purpose::Reading, _) => Err(Refusal::CloseStopsDma),
        (_, Some(opener)) => Err(Refusal::Busy(opener)),
        (Purpose::Benchmark, None) if !is_idle() => Err(Refusal::CloseStopsDma),
        _ => Ok(()),
    }
}

pub fn unmask_interrupt(config: &Path) -> io::Result<()> {
    let (place, mask) = INTERRUPT_DISABLE;
    let named = |cause: io::Error| io::Error::other(format!("cannot write {config:?}: {cause}"));
    let config = File::options().read(true).write(true).open(config).map_err(named)?;
    config.write_all_at(&[byte(&config, place)? & !mask], place)
}

fn byte(config: &File, place: u64) -> io::Result<u8> {
    let mut byte = [0];
    config.read_exact_at(&mut byte, place).map(|()| byte[0])
}
