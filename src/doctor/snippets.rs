//! Text for the user to paste. Each line is indented by two spaces, so reports leave it whole.

use crate::config::Region;
use crate::system::{Cells, Span};
use crate::units::{self, KIB, MIB};

pub const DMA_POOL: [&str; 2] = ["compatible = \"shared-dma-pool\";", "reusable;"];

pub fn region_table(region: &Region) -> String {
    // A JSON string is a TOML string too, and stays on one line.
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let mut lines = vec![
        "[[region]]".to_owned(),
        format!("name = {}", quoted(&region.name)),
        format!("path = {}", quoted(&region.path.to_string_lossy())),
    ];
    lines.extend(region.map.map(|index| format!("map = {index}")));
    if let Some(size) = region.size {
        let exact = if size % MIB == 0 {
            format!("{} MiB", size / MIB)
        } else {
            format!("{} KiB", size / KIB)
        };
        lines.extend([format!("address = {:#x}", region.address), format!("size = {exact:?}")]);
    }
    if !region.mappings.is_empty() {
        lines.push(format!("mappings = {}", serde_json::json!(region.mappings)));
    }
    if region.coherent {
        lines.push("coherent = true".to_owned());
    }
    if region.scratch {
        lines.push("scratch = true    # benchmarks overwrite it".to_owned());
    }
    indent(&lines, 2).join("\n")
}

/// Device-tree source for a u-dma-buf device and a pool of its own.
pub fn dma_buffer_nodes(device: &str, pool: Span, cells: Cells) -> String {
    let properties = [&DMA_POOL.map(String::from)[..], &[reg(pool, cells)]].concat();
    let label = format!("pool_{:x}", pool.start);
    let buffer = [
        "compatible = \"ikwzm,u-dma-buf\";".to_owned(),
        format!("device-name = {device:?};"),
        format!("size = <{:#x}>;    /* {} */", pool.size(), units::size(pool.size())),
        format!("memory-region = <&{label}>;"),
    ];
    let pool_node = reserved_memory(&format!("{label}: pool@{:x}", pool.start), &properties, cells);
    source(&[pool_node, block(&format!("buffer-{:x}", pool.start), &buffer)].concat())
}

pub fn reg(span: Span, cells: Cells) -> String {
    format!("reg = <{} {}>;", number(span.start, cells.address), number(span.size(), cells.size))
}

pub fn number(value: u64, cells: u64) -> String {
    match cells {
        1 => format!("{value:#x}"),
        _ => format!("{:#x} {:#x}", value >> 32, value as u32),
    }
}

/// Adds a node under /reserved-memory, or changes the one of that name.
pub fn reserved_memory(name: &str, properties: &[String], cells: Cells) -> Vec<String> {
    let frame = vec![
        format!("#address-cells = <{}>;", cells.address),
        format!("#size-cells = <{}>;", cells.size),
        "ranges;".to_owned(),
    ];
    block("reserved-memory", &[frame, block(name, properties)].concat())
}

/// Changes the node at `path`, such as /amba/frames@60000000.
pub fn at_path(path: &str, properties: &[String]) -> Vec<String> {
    let names = path.rsplit('/').filter(|name| !name.is_empty());
    names.fold(properties.to_vec(), |inner, name| block(name, &inner))
}

pub fn source(nodes: &[String]) -> String {
    indent(&block("/", nodes), 2).join("\n")
}

fn block(name: &str, lines: &[String]) -> Vec<String> {
    [vec![format!("{name} {{")], indent(lines, 4), vec!["};".to_owned()]].concat()
}

fn indent(lines: &[String], width: usize) -> Vec<String> {
    lines.iter().map(|line| format!("{:width$}{line}", "")).collect()
}
