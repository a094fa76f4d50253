//! YAML as a tree whose nodes know their place in the text. Every scalar stays text, so `16.0` is
//! a name.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use saphyr_parser::{Event, Parser, ScalarStyle};

use crate::model::FileProblem;
use crate::model::text::TextFile;

/// Both limits count each alias as what it stands for.
const MAX_EXPANDED_BYTES: usize = 4 << 20;
const MAX_DEPTH: usize = 32;

#[derive(Debug, Clone)]
pub struct Node {
    /// For an alias, where the alias stands.
    pub span: Range<usize>,
    pub value: Arc<Value>,
    bytes: usize,
    depth: usize,
}

#[derive(Debug, PartialEq)]
pub enum Value {
    Null,
    Text {
        text: String,
        is_quoted: bool,
    },
    List(Vec<Node>),
    /// With `<<` applied, and each key once.
    Map(Vec<(Node, Node)>),
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &*self.value {
            Value::Text { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        *self.value == Value::Null
    }

    /// Empty unless it is a map.
    pub fn pairs(&self) -> &[(Self, Self)] {
        match &*self.value {
            Value::Map(pairs) => pairs,
            _ => &[],
        }
    }

    /// An empty key is the same as none.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let pair = self
            .pairs()
            .iter()
            .find(|(name, _)| name.text() == Some(key));
        pair.map(|(_, value)| value)
            .filter(|value| !value.is_null())
    }

    /// Whether Python would take it as true.
    pub fn is_truthy(&self) -> bool {
        let is_falsy = |text: &str| {
            ["", "0", "false", "no", "off"].contains(&text.to_ascii_lowercase().as_str())
        };
        !self.is_null() && !self.text().is_some_and(is_falsy)
    }

    /// The items of a list, or else the node alone.
    pub fn items(&self) -> &[Self] {
        match &*self.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// Every text in it, but for keys.
    pub fn texts(&self) -> Vec<&Self> {
        match &*self.value {
            Value::Null => Vec::new(),
            Value::Text { .. } => vec![self],
            Value::List(items) => items.iter().flat_map(Self::texts).collect(),
            Value::Map(pairs) => pairs.iter().flat_map(|(_, value)| value.texts()).collect(),
        }
    }
}

/// A list or a map whose end has not come yet.
struct Open {
    start: usize,
    anchor: usize,
    children: Vec<Node>,
}

/// `text` is the file's own, or a copy with every character in the same place. `None` if the file
/// holds only comments.
pub fn parse(file: &TextFile, text: &str) -> Result<Option<Node>, FileProblem> {
    // The parser counts characters.
    let offsets: Vec<_> = text.char_indices().map(|(offset, _)| offset).collect();
    let offset = |index: usize| offsets.get(index).copied().unwrap_or(text.len());
    let (mut open, mut anchors) = (Vec::<Open>::new(), HashMap::<usize, Node>::new());
    let (mut root, mut total_bytes) = (None, 0);
    for event in Parser::new_from_iter(text.chars()) {
        let (event, span) = event.map_err(|error| {
            let cause = format!("this is not valid YAML: {}", error.info());
            let fix = "check the indentation and the punctuation here and on the line above; indent with spaces";
            file.syntax_problem(offset(error.marker().index()), cause, fix)
        })?;
        let span = offset(span.start.index())..offset(span.end.index());
        let problem = |cause: &str, fix| file.problem(span.start, cause, fix);
        let too_deep = || {
            let cause = format!("this is nested more than {MAX_DEPTH} levels deep");
            problem(&cause, "flatten it")
        };
        let (node, anchor) = match event {
            Event::Scalar(value, style, anchor, _) => {
                total_bytes += value.len() + 1;
                (
                    scalar(&value, style, to_closing_quote(text, span.clone())),
                    anchor,
                )
            }
            Event::Alias(anchor) => {
                let known = anchors.get(&anchor).cloned().ok_or_else(|| {
                    problem("this alias is inside what it stands for", "write it out")
                })?;
                total_bytes += known.bytes;
                let span = span.clone();
                (Node { span, ..known }, 0)
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                if open.len() == MAX_DEPTH {
                    return Err(too_deep());
                }
                open.push(Open {
                    start: span.start,
                    anchor,
                    children: Vec::new(),
                });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(done) = open.pop() else { continue };
                let anchor = done.anchor;
                (done.close(event == Event::MappingEnd, &span, text), anchor)
            }
            _ => continue,
        };
        if total_bytes > MAX_EXPANDED_BYTES {
            let cause = "with its aliases written out, the file is larger than 4 MiB";
            return Err(problem(cause, "use fewer aliases inside anchors"));
        }
        if node.depth > MAX_DEPTH {
            return Err(too_deep());
        }
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if root.is_some() => {
                let cause = "a second YAML document begins here; git-aggregator reads only one";
                return Err(file.problem(node.span.start, cause, "delete the `---` above it"));
            }
            None => root = Some(node),
        }
    }
    Ok(root.filter(|root| !root.is_null()))
}

/// The parser's span of a quoted scalar runs on over a comment after it.
fn to_closing_quote(text: &str, span: Range<usize>) -> Range<usize> {
    static QUOTED: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r#"(?s)^('([^']|'')*'|"([^"\\]|\\.)*")"#));
    let quoted = || QUOTED.as_ref().ok()?.find(text.get(span.clone())?);
    span.start..quoted().map_or(span.end, |quoted| span.start + quoted.end())
}

fn scalar(text: &str, style: ScalarStyle, span: Range<usize>) -> Node {
    let is_quoted = style != ScalarStyle::Plain;
    let value = match text {
        "" | "~" | "null" | "Null" | "NULL" if !is_quoted => Value::Null,
        _ => Value::Text {
            text: text.into(),
            is_quoted,
        },
    };
    Node {
        span,
        value: Arc::new(value),
        bytes: text.len() + 1,
        depth: 0,
    }
}

impl Open {
    fn close(self, is_map: bool, end: &Range<usize>, text: &str) -> Node {
        let children = self.children;
        // An indented block ends only where the next thing begins, past any comments.
        let is_bracketed = text
            .get(self.start..)
            .is_some_and(|rest| rest.starts_with(['[', '{']));
        let end = match children.iter().rfind(|child| !child.is_null()) {
            Some(last) if !is_bracketed => last.span.end,
            _ => end.start + usize::from(is_bracketed),
        };
        Node {
            span: self.start..end,
            bytes: 1 + children.iter().map(|child| child.bytes).sum::<usize>(),
            depth: 1 + children.iter().map(|child| child.depth).max().unwrap_or(0),
            value: Arc::new(if is_map {
                Value::Map(pairs(&children))
            } else {
                Value::List(children)
            }),
        }
    }
}

/// As git-aggregator's YAML reader has it: a map's own keys outrank merged ones, an earlier merged
/// map outranks a later one, and of a repeated key the last value counts.
fn pairs(children: &[Node]) -> Vec<(Node, Node)> {
    let written = children.as_chunks::<2>().0.iter();
    let (merged, own): (Vec<_>, Vec<_>) = written
        .map(|[key, value]| (key, value))
        .partition(|(key, _)| key.text() == Some("<<"));
    let merged = merged
        .iter()
        .flat_map(|(_, maps)| maps.items().iter().rev())
        .flat_map(|map| map.pairs().iter().map(|(key, value)| (key, value)));
    let (mut pairs, mut places) = (Vec::new(), HashMap::new());
    for (key, value) in merged.chain(own) {
        let place = *places.entry(key.text()).or_insert(pairs.len());
        match pairs.get_mut(place) {
            Some(earlier) => *earlier = (key.clone(), value.clone()),
            None => pairs.push((key.clone(), value.clone())),
        }
    }
    pairs
}
