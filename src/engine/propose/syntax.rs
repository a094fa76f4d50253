//! Whether a resolved file is as well formed as the two files that it was made from.

use crate::engine::checks::syntax::{descendants, parse_cpp, parse_python};
use crate::error::Result;

/// What is wrong with `resolved` that was wrong with neither side, each as a clause.
pub fn syntax_problems(
    path: &str,
    resolved: &[u8],
    upstream: &[u8],
    pin: &[u8],
) -> Result<Vec<String>> {
    let parse = match path.rsplit('.').next() {
        Some("py") => parse_python,
        Some("c" | "cc" | "cpp" | "h" | "hpp" | "cu" | "cuh") => parse_cpp,
        _ => return Ok(Vec::new()),
    };
    let errors = |source| -> Result<usize> {
        let tree = parse(source)?;
        let nodes = descendants(tree.root_node());
        Ok(nodes
            .filter(|node| node.is_error() || node.is_missing())
            .count())
    };
    let worse = errors(resolved)? > errors(upstream)?.max(errors(pin)?);
    Ok(Vec::from_iter(worse.then(|| {
        "it has more syntax errors than either side".into()
    })))
}
