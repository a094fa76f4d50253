//! What the checks of Python share about its syntax tree.

use tree_sitter::Node;

/// A node with its kind, which is empty for punctuation and keywords.
pub type Kinded<'t> = (&'t str, Node<'t>);

pub fn line(node: Node<'_>) -> u32 {
    u32::try_from(node.start_position().row + 1).unwrap_or(u32::MAX)
}
