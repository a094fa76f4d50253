//! Whether a Python file parses.
//!
//! The grammar is made for editors and differs from Python both ways. It lets bad indentation
//! and broken-off lines through, which are just what a merge leaves behind, so those are checked
//! here. It rejects a few valid forms, so those are reworded before an error is believed.

use std::ops::Range;

use foldhash::HashMap;
use tree_sitter::{Node, Tree};

use super::python_nodes::{Kinded, line};
use super::syntax::{descendants, parse_python};
use super::{Spot, python_order};
use crate::error::Result;

pub struct Python {
    tree: Tree,
    /// What was parsed: the source, with each line still at its number.
    pub text: Vec<u8>,
}

/// A word, a sign or a whole string.
struct Token {
    range: Range<usize>,
    line: u32,
    /// How many brackets are open before it.
    depth: usize,
    /// Where its line starts, if it is the first on a line that no backslash continues.
    line_start: Option<usize>,
    /// The grammar has a statement, clause or decorator begin here.
    opens_statement: bool,
}

impl Python {
    pub fn parse(source: &[u8]) -> Result<Self> {
        let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(source);
        let python = Self::of(text.replace("\r\n", "\n").replace('\r', "\n").into())?;
        if python.tree.root_node().has_error() {
            return Self::of(python.reworded());
        }
        Ok(python)
    }

    fn of(text: Vec<u8>) -> Result<Self> {
        let tree = parse_python(&text)?;
        Ok(Self { tree, text })
    }

    /// Every node, in the order of the source. A walk of the tree costs half as much as the parse.
    pub fn nodes(&self) -> Vec<Kinded<'_>> {
        // To read a node's kind takes as long as to walk to it, so each kind is read once.
        let mut kinds = HashMap::default();
        let nodes = descendants(self.tree.root_node()).map(|node| {
            let read = || if node.is_named() { node.kind() } else { "" };
            (*kinds.entry(node.kind_id()).or_insert_with(read), node)
        });
        nodes.collect()
    }

    /// `nodes` are this file's.
    pub fn syntax_error(&self, nodes: &[Kinded<'_>]) -> Option<Spot> {
        let (line, cause) = self
            .grammar_error()
            .or_else(|| self.layout_error(nodes))
            .or_else(|| python_order::first_error(nodes))?;
        Some(Spot {
            line,
            subject: "syntax error".into(),
            message: format!("the file does not parse as Python: {cause}"),
        })
    }

    fn grammar_error(&self) -> Option<(u32, &'static str)> {
        let root = Some(self.tree.root_node()).filter(Node::has_error)?;
        let error = descendants(root).find(|node| node.is_error() || node.is_missing());
        Some((line(error.unwrap_or(root)), "invalid syntax here or below"))
    }

    fn layout_error(&self, nodes: &[Kinded<'_>]) -> Option<(u32, &'static str)> {
        let mut levels = vec![0];
        // The indent of each `try` that has no handler yet.
        let mut tries = Vec::new();
        let mut last: Option<Token> = None;
        let opens_block = |token: &Token| self.slice(token.range.clone()) == b":";
        for token in self.tokens(nodes) {
            if let Some(start) = token.line_start.filter(|_| token.depth == 0) {
                let width = indent_width(self.slice(start..token.range.start));
                let deeper = Some(&width) > levels.last();
                match (last.as_ref().is_some_and(opens_block), deeper) {
                    (true, true) => levels.push(width),
                    (true, false) => return Some((token.line, NO_BLOCK)),
                    (false, true) => return Some((token.line, "unexpected indent")),
                    (false, false) => levels.truncate(levels.partition_point(|&l| l <= width)),
                }
                if levels.last() != Some(&width) {
                    return Some((token.line, "this indent matches no outer level"));
                }
                let word = self.slice(token.range.clone());
                if let Some(open) = tries.pop_if(|open| *open >= width)
                    && (open > width || !matches!(word, b"except" | b"finally"))
                {
                    return Some((token.line, NO_HANDLER));
                }
                tries.extend((word == b"try").then_some(width));
                if !token.opens_statement {
                    return Some((last?.line, "this statement is not finished"));
                }
            }
            last = Some(token);
        }
        let last = last?;
        if opens_block(&last) {
            return Some((last.line, NO_BLOCK));
        }
        tries.pop().map(|_| (last.line, NO_HANDLER))
    }

    /// The text without the valid forms that the grammar rejects.
    fn reworded(&self) -> Vec<u8> {
        let tokens: Vec<Token> = self.tokens(&self.nodes()).collect();
        let word = |index: usize| tokens.get(index).map(|t| self.slice(t.range.clone()));
        let mut text = Vec::new();
        let (mut copied, mut indent) = (0, &[][..]);
        let (mut in_type_parameters, mut in_annotation) = (false, false);
        for (index, token) in tokens.iter().enumerate() {
            let before = |steps| index.checked_sub(steps).and_then(word);
            // A comment at the margin can be taken for the end of a block.
            text.extend(without_comments(self.slice(copied..token.range.start)));
            copied = token.range.start;
            match token.line_start {
                Some(start) if token.depth == 0 => indent = self.slice(start..copied),
                // Within brackets, a line indented less than its statement.
                Some(_) => text.extend(indent.iter().take(MAX_INDENT)),
                None => {}
            }
            if token.depth == 0 {
                in_type_parameters = word(index) == Some(b"[")
                    && matches!(before(2), Some(b"def" | b"class" | b"type"));
                in_annotation = token.line_start.is_none()
                    && word(index) != Some(b"=")
                    && (in_annotation || (before(1) == Some(b":") && !token.opens_statement));
            }
            match (word(index), tokens.get(index + 1)) {
                // The default of a type parameter: `class Box[T = int]`.
                (Some(b"="), _) if in_type_parameters && token.depth == 1 => {
                    text.push(b',');
                    copied = token.range.end;
                }
                // `x: A[B].C[D]`
                (Some(b"."), _) if in_annotation && before(1) == Some(b"]") => {
                    text.push(b'|');
                    copied = token.range.end;
                }
                // `return *[1], 2`
                (Some(b"*"), _)
                    if token.depth == 0
                        && matches!(
                            before(1),
                            Some(b"return" | b"yield" | b"=" | b"in" | b",")
                        )
                        && matches!(word(index + 1), Some(b"[" | b"(" | b"{")) =>
                {
                    copied = token.range.end
                }
                // `f"{title:=^60}"`, which is no assignment.
                (Some(string @ ([b'f' | b'F', ..] | [b'r' | b'R', b'f' | b'F', ..])), _) => {
                    text.extend(String::from_utf8_lossy(string).replace(":=", ":>").bytes());
                    copied = token.range.end;
                }
                (Some(b"lazy"), Some(next))
                    if token.line_start.is_some()
                        && matches!(word(index + 1), Some(b"import" | b"from")) =>
                {
                    copied = next.range.start;
                }
                _ => {}
            }
        }
        text.extend(self.slice(copied..self.text.len()));
        text
    }

    fn tokens(&self, nodes: &[Kinded<'_>]) -> impl Iterator<Item = Token> {
        let (mut end, mut depth) = (0, 0_usize);
        let mut statement_at = None;
        nodes.iter().filter_map(move |&(kind, node)| {
            let start = node.start_byte();
            if start < end {
                return None;
            }
            if kind != "string" && node.child_count() > 0 {
                if kind == "decorator" || STATEMENT_ENDINGS.iter().any(|e| kind.ends_with(e)) {
                    statement_at = Some(start);
                }
                return None;
            }
            let range = node.byte_range();
            if range.is_empty() || kind == "line_continuation" {
                return None;
            }
            let gap_start = std::mem::replace(&mut end, range.end);
            if kind == "comment" {
                return None;
            }
            let gap = self.slice(gap_start..start);
            let line_break = memchr::memrchr_iter(b'\n', gap)
                .find(|&at| !matches!(gap.get(..at), Some([.., b'\\'])));
            let token = Token {
                line: line(node),
                depth,
                line_start: line_break
                    .map(|at| gap_start + at + 1)
                    .or((gap_start == 0).then_some(0)),
                opens_statement: statement_at == Some(start),
                range,
            };
            match self.slice(token.range.clone()) {
                b"(" | b"[" | b"{" => depth += 1,
                b")" | b"]" | b"}" => depth = depth.saturating_sub(1),
                _ => {}
            }
            Some(token)
        })
    }

    fn slice(&self, range: Range<usize>) -> &[u8] {
        self.text.get(range).unwrap_or_default()
    }
}

const NO_BLOCK: &str = "expected an indented block";
const NO_HANDLER: &str = "expected `except` or `finally`";

const STATEMENT_ENDINGS: [&str; 3] = ["_statement", "_definition", "_clause"];

/// Python allows 100 levels; the limit keeps a hostile file from growing by its square.
const MAX_INDENT: usize = 800;

/// `gap` lies between two tokens, so a `#` in it can only start a comment.
fn without_comments(gap: &[u8]) -> impl Iterator<Item = u8> {
    let mut in_comment = false;
    gap.iter().copied().filter(move |&byte| {
        in_comment = byte != b'\n' && (in_comment || byte == b'#');
        !in_comment
    })
}

fn indent_width(indent: &[u8]) -> usize {
    let mut width = 0;
    for byte in indent {
        width = match byte {
            b'\t' => width / 8 * 8 + 8,
            b'\x0c' => 0,
            b'\\' if width > 0 => break,
            b' ' => width + 1,
            _ => width,
        }
    }
    width
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_line(source: &[u8]) -> Option<u32> {
        let file = Python::parse(source).unwrap();
        let error = file.syntax_error(&file.nodes());
        error.map(|spot| spot.line)
    }

    #[test]
    fn what_a_bad_merge_leaves_does_not_parse() {
        for (source, line) in [
            ("a = 1\nb = [\n", 2),
            ("a = 1\n<<<<<<< ours\n", 2),
            ("a = 1\n    b = 2\n", 2),
            ("  a = 1\n", 1),
            ("def f():\ndef g():\n    pass\n", 2),
            ("a = 1\ndef f():\n    # nothing\n", 2),
            ("if a:\n    b()\n  c()\n", 3),
            ("try:\n    a()\nb()\n", 3),
            ("try:\n    a()\n", 2),
            ("a =\nb = 2\n", 1),
            ("def f(\n    a=1,\n    b: int,\n): pass\n", 3),
            ("def f(**a, b): pass\n", 1),
            ("lambda *a, *b: 1\n", 1),
            ("f(a=1,\n  b)\n", 2),
            ("f(**a, *b)\n", 1),
        ] {
            assert_eq!(error_line(source.as_bytes()), Some(line), "{source}");
        }
    }

    #[test]
    fn valid_python_parses() {
        for source in [
            &b""[..],
            b"\xef\xbb\xbfif a:\r\n\tb()\r\n\r\n  # note \\\r\nc()",
            b"if a:\r    b()\r",
            b"# coding: latin-1\ns = '\xe9'\n",
            b"a = 1 + \\\n      2; b = '''\n  c:\n'''\n\x0c\nif a: pass\nelse: pass\n",
            b"@a\n@b\nclass C:\n    x: int\n    async def f(self): ...\n",
            b"try:\n    try: a()\n    finally: b()\nexcept* E:\n    pass\n",
            b"match a:\n    case [b, *c] if b:\n        pass\n",
            b"s = f\"{d[\"#\"]:>{w}} {\n  a}\"\n",
            b"def f():\n    (a.\nb)\n    (c +  # d\n  e)\n",
            b"class Box[T = int, *U = *tuple[int]]:\n    def f[V: str = str](self, v=1): ...\n",
            b"def f(a, b=1, /, c=2, *d: int, e, **g: int): f(a, b=1, *c.d(), *[e], **f.g, h=2)\n",
            b"def f(a=1, *, b): pass\n",
            b"print(f\"{title:=^60}\")\n",
            b"def f():\n    x = (a +\n# b +\n         c)\n",
            b"class A:\n    @property\n#   @cache\n    def f(self): pass\n",
            b"def f():\n    return *[1], 2\n",
            b"x: A[B].C[D] = 1\nif a: b[c].d = 1\n",
            b"lazy import a\nlazy from b import c\nlazy = 1\n",
        ] {
            assert_eq!(error_line(source), None, "{}", source.escape_ascii());
        }
    }
}
