//! The output of a run's commands. The report holds only a few lines of it.

use std::cell::RefCell;

const MAX_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Log(RefCell<String>);

impl Log {
    /// A long log loses its middle: the first error is near one end, and the summary at the other.
    pub(super) fn add(&self, text: &str) {
        let mut log = self.0.borrow_mut();
        let text = text.trim_matches('\n');
        if !text.is_empty() {
            log.extend([text, "\n"]);
        }
        if log.len() > MAX_BYTES {
            let start = log.floor_char_boundary(MAX_BYTES / 2);
            let end = log.ceil_char_boundary(log.len() - MAX_BYTES / 4);
            log.replace_range(start..end, "\n== output is left out here\n");
        }
    }

    /// All that was added since the last call, if anything was.
    pub fn take(&self) -> Option<String> {
        Some(self.0.take()).filter(|log| !log.is_empty())
    }
}
