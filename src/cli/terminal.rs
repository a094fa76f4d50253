//! Writing to standard output and standard error.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::error::{Error, IoContext, Result};
use crate::report::is_disruptive;

/// Writes a result. Colour codes are dropped unless a terminal shows them.
pub fn print(text: &str) -> Result<()> {
    let text = text.replace(|c| is_unsafe(c) && c != '\u{1b}', "\u{fffd}");
    write(anstream::stdout().lock(), text.as_bytes())
}

/// Writes JSON that a terminal can show, and that reads back as the same value.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value).map_err(Error::bug)? + "\n";
    let mut stdout = std::io::stdout().lock();
    json.split_inclusive(is_unsafe).try_for_each(|piece| {
        let mut before = piece.chars();
        match before.next_back().filter(|&last| is_unsafe(last)) {
            Some(last) => {
                let escaped = format!("{}\\u{:04x}", before.as_str(), u32::from(last));
                write(&mut stdout, escaped.as_bytes())
            }
            None => write(&mut stdout, piece.as_bytes()),
        }
    })
}

/// Writes a file's contents unchanged.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    write(std::io::stdout().lock(), bytes)
}

fn write(mut stdout: impl Write, bytes: &[u8]) -> Result<()> {
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        // `pinset sim | head` is not a failure.
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written.doing("write to standard output"),
    }
}

/// How wide a table may be.
pub fn columns() -> usize {
    const WITHOUT_TERMINAL: usize = 120;
    let size = terminal_size::terminal_size_of(std::io::stdout());
    size.map_or(WITHOUT_TERMINAL, |(width, _)| width.0.into())
}

pub fn print_error(error: &Error) {
    let red = AnsiColor::Red.on_default().bold();
    let bold = Style::new().bold();
    // There is nowhere left to report a failure to write this.
    let _ = writeln!(
        anstream::stderr(),
        "{red}error:{red:#} {}\n{bold}hint:{bold:#} {}",
        plain(&error.cause),
        plain(&error.hint),
    );
}

/// Makes outside text unable to drive the terminal.
pub fn plain(text: &str) -> String {
    text.replace(is_unsafe, "\u{fffd}")
}

fn is_unsafe(c: char) -> bool {
    !matches!(c, ' '..='~') && is_disruptive(c) && c != '\n' && c != '\t'
}
