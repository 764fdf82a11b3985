//! The commands that measure the buffers which a report has come across.

use crate::memory::region::by_path::Readable;

pub const COMMAND: &str = "socmem bench --memory";

/// More are left to `doctor`'s list of ranges.
const MOST_OF_A_KIND: usize = 4;

pub fn command(path: &str) -> String {
    format!("{COMMAND} {}", shlex::try_quote(path).unwrap_or_default())
}

pub fn command_for(buffer: &Readable) -> String {
    format!("{}{}", if buffer.needs_root { "sudo " } else { "" }, command(&buffer.path))
}

/// Sentences, each followed by its lines to paste. `None` if there are no buffers.
pub fn advice(buffers: &[Readable]) -> Option<String> {
    let leads = [
        (true, "To measure the shared memory by reading it, run:"),
        (
            false,
            "A read can take a word out of a FIFO, or change a register. So run this only on what \
             you know to be memory:",
        ),
    ];
    let part = |(is_memory, lead): (bool, &str)| {
        let of_kind = buffers.iter().filter(|it| it.is_memory == is_memory).take(MOST_OF_A_KIND);
        let lines: String = of_kind.map(|it| format!("\n  {}", command_for(it))).collect();
        (!lines.is_empty()).then(|| format!("{lead}{lines}"))
    };
    leads.into_iter().filter_map(part).reduce(|first, second| format!("{first}\n{second}"))
}
