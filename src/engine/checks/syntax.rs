//! What the rules share of tree-sitter. Nothing here recurses, however deep the source nests.

use tree_sitter::{Language, Node, Parser, Tree};

use crate::error::{Error, Result};

pub fn parse_cpp(source: &[u8]) -> Result<Tree> {
    parse(&tree_sitter_cpp::LANGUAGE.into(), source)
}

pub fn parse_python(source: &[u8]) -> Result<Tree> {
    parse(&tree_sitter_python::LANGUAGE.into(), source)
}

pub fn parse(language: &Language, source: &[u8]) -> Result<Tree> {
    let mut parser = Parser::new();
    parser.set_language(language).map_err(Error::bug)?;
    parser
        .parse(source, None)
        .ok_or_else(|| Error::bug("tree-sitter gave up on a file"))
}

/// `root` and every node under it, in the order of the source.
pub fn descendants(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = root.walk();
    std::iter::successors(Some(root), move |_| {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return None;
                }
            }
        }
        Some(cursor.node())
    })
}

/// The children of `node` that are neither punctuation nor comments.
pub fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk())
        .filter(|child| !child.is_extra())
        .collect()
}

pub fn text<'a>(node: Node<'_>, source: &'a [u8]) -> &'a str {
    let bytes = source.get(node.byte_range()).unwrap_or_default();
    std::str::from_utf8(bytes).unwrap_or_default()
}

pub fn without_parentheses(mut node: Node<'_>) -> Node<'_> {
    while node.kind() == "parenthesized_expression"
        && let [inner] = parts(node)[..]
    {
        node = inner;
    }
    node
}

/// The two sides of a C++ expression, if it is made with one of `operators`.
pub fn sides<'t>(node: Node<'t>, operators: &[&str]) -> Option<(Node<'t>, Node<'t>)> {
    let operator = node.child_by_field_name("operator")?;
    if node.kind() != "binary_expression" || !operators.contains(&operator.kind()) {
        return None;
    }
    let side = |name| node.child_by_field_name(name).map(without_parentheses);
    side("left").zip(side("right"))
}

pub const AND: &[&str] = &["&&", "and"];
pub const OR: &[&str] = &["||", "or"];

/// The terms that `operators` join in a C++ expression, left to right.
pub fn terms<'t>(expression: Node<'t>, operators: &[&str]) -> Vec<Node<'t>> {
    let mut terms = Vec::new();
    let mut pending = vec![without_parentheses(expression)];
    while let Some(node) = pending.pop() {
        match sides(node, operators) {
            Some((left, right)) => pending.extend([right, left]),
            None => terms.push(node),
        }
    }
    terms
}
