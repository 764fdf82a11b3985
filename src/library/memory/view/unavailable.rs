//! Why a buffer keeps the driver's mapping. Each reads on from "since".

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum WhyUnavailable {
    #[error("the configuration has [opencl] remap = false")]
    TurnedOff,
    #[error("the configuration cannot be used ({0})")]
    Config(String),
    #[error(
        "the device tree does not say that this is a Cyclone V (if it is one, name its \
         [board] profile in the configuration)"
    )]
    OtherChip,
    #[error("the buffers do not come from Altera's driver, aclsoc_drv")]
    OtherDriver,
    #[error("this design has a second bank of DDR, which belongs to the FPGA")]
    TwoBanks,
    #[error("the kernel has no CMA, so its caches could hold old bytes of the buffer")]
    NoCma,
    #[error("this kernel has no /dev/mem")]
    NoDevMem,
    #[error("it takes root, which this process lacks")]
    NotRoot,
    #[error("this kernel forbids RAM through /dev/mem, even to root (STRICT_DEVMEM)")]
    Forbidden,
    #[error("/dev/mem cannot be mapped ({0})")]
    CannotMap(String),
    #[error("the buffer is not mapped from /dev/acl0")]
    NotDrivers,
    #[error("the driver gave no address for the buffer")]
    NoAddress,
    #[error("the address that the driver gave is not the buffer's")]
    WrongAddress,
}
