//! Text for an 80-column terminal: wrapping, and names made harmless.

use crate::report::{Finding, Severity};

pub const COLUMNS: usize = 80;

/// `text` on one line, with escape codes and invisible characters spelled out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '"' | '\'' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    shown
}

/// `text` after `first`, going on after `rest` on later lines. Ends in a newline.
pub fn wrap(first: &str, rest: &str, text: &str) -> String {
    let options = textwrap::Options::new(COLUMNS)
        .initial_indent(first)
        .subsequent_indent(rest)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&printable(text), options) + "\n"
}

pub fn paragraph(text: &str) -> String {
    wrap("", "  ", text)
}

pub fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Info => "info",
        Severity::Warning => "warning",
        Severity::Error => "error",
    }
}

/// Whether a line of a finding is to be pasted, and so must not be wrapped.
pub fn is_verbatim(line: &str) -> bool {
    line.starts_with("  ")
}

/// A line to be pasted. Device-tree source is indented with tabs.
pub fn verbatim(line: &str) -> String {
    printable(&line.replace('\t', "    "))
}

/// The findings in the order given, with a blank line between two.
pub fn findings_text(findings: &[Finding]) -> String {
    findings.iter().map(finding_text).collect::<Vec<_>>().join("\n")
}

pub fn finding_text(finding: &Finding) -> String {
    heading(finding) + &details(finding)
}

pub fn details(finding: &Finding) -> String {
    field("  Seen: ", &finding.evidence) + &field("  Try:  ", &finding.remedy)
}

pub fn heading(finding: &Finding) -> String {
    let Finding { id, severity, summary, .. } = finding;
    paragraph(&format!("{}: {summary} [{id}]", severity_name(*severity)))
}

/// Sentences and lines to paste, with no label.
pub fn prose(text: &str) -> String {
    field("", text)
}

fn field(label: &str, text: &str) -> String {
    let margin = " ".repeat(label.len());
    let mut shown = String::new();
    for (index, line) in text.lines().enumerate() {
        if is_verbatim(line) {
            if index == 0 {
                shown += &format!("{}\n", label.trim_end());
            }
            shown += &format!("{}{}\n", &margin[..margin.len().min(2)], verbatim(line));
        } else if line.is_empty() {
            shown.push('\n');
        } else {
            shown += &wrap(if index == 0 { label } else { &margin }, &margin, line);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spells_out_what_a_terminal_would_obey() {
        assert_eq!(printable("a\x1b[2J\r\n\u{9b}\u{202e}"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}");
        assert_eq!(printable(r#"Größe "it's" C:\x"#), r#"Größe "it's" C:\x"#);
    }

    #[test]
    fn wraps_prose_but_not_lines_to_paste() {
        let command = format!("  setenv bootargs {}", "x ".repeat(50));
        let finding = Finding {
            id: crate::report::Id::CmaTooSmall,
            severity: Severity::Warning,
            summary: "CMA is small".into(),
            evidence: "word ".repeat(30),
            remedy: format!("boot with:\n{command}"),
        };
        let text = findings_text(&[finding]);
        let long: Vec<&str> = text.lines().filter(|line| line.len() > COLUMNS).collect();
        assert_eq!(long, [format!("  {command}")]);
    }
}
