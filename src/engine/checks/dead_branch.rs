//! `dead-branch`: an arm of an if/else-if chain that earlier arms leave nothing for.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use memchr::memmem;
use tree_sitter::Node;

use super::Spot;
use super::c_code::{CCode, Region};
use super::syntax::{AND, OR, descendants, parse_cpp, parts, sides, terms, text};
use crate::config::DeadBranchRule;
use crate::error::Result;

pub fn find(source: &[u8], rule: &DeadBranchRule) -> Result<Vec<Spot>> {
    let mut spots = Vec::new();
    if !may_hold_dead_arm(source, rule) {
        return Ok(spots);
    }
    let code = CCode::new(source);
    for block in blocks(&code) {
        if !may_hold_dead_arm(&block.text, rule) {
            continue;
        }
        let tree = parse_cpp(&block.text)?;
        let chains = Chains {
            code: &code,
            block: &block,
            rule,
        };
        let mut later_arms = HashSet::new();
        for node in descendants(tree.root_node()) {
            if node.kind() == "if_statement" && !later_arms.contains(&node.id()) {
                let arms: Vec<_> = std::iter::successors(Some(node), next_arm).collect();
                later_arms.extend(arms.iter().map(Node::id));
                spots.extend(chains.dead_arms(&arms));
            }
        }
    }
    spots.sort_by_key(|spot| spot.line);
    Ok(spots)
}

/// A dead arm takes an `else` and two values.
fn may_hold_dead_arm(text: &[u8], rule: &DeadBranchRule) -> bool {
    let second_value = memmem::find_iter(text, &rule.value_prefix).nth(1);
    second_value.is_some() && memmem::find(text, b"else").is_some()
}

/// The statements between one pair of braces, as a function's body. The blocks within are left
/// empty, so that no macro inside an arm can upset the parse of its chain.
struct Block {
    text: Vec<u8>,
    /// Where each piece starts in `text`, and in the file.
    pieces: Vec<(usize, usize)>,
}

impl Block {
    fn new() -> Self {
        Self {
            text: b"void f() ".to_vec(),
            pieces: Vec::new(),
        }
    }

    fn push(&mut self, code: &CCode, piece: Range<usize>) {
        self.pieces.push((self.text.len(), piece.start));
        self.text.extend(code.slice(piece));
    }

    fn offset_in_file(&self, offset: usize) -> usize {
        let pieces = self.pieces.partition_point(|&(start, _)| start <= offset);
        let piece = pieces.checked_sub(1).and_then(|last| self.pieces.get(last));
        piece.map_or(0, |(start, in_file)| in_file + (offset - start))
    }
}

fn blocks(code: &CCode) -> impl Iterator<Item = Block> {
    let mut open: Vec<Block> = Vec::new();
    let mut previous = 0;
    memchr::memchr2_iter(b'{', b'}', &code.text).filter_map(move |brace| {
        if let Some(block) = open.last_mut() {
            block.push(code, previous..brace + 1);
        }
        previous = brace;
        if code.text.get(brace) == Some(&b'}') {
            return open.pop();
        }
        open.push(Block::new());
        None
    })
}

fn next_arm<'t>(arm: &Node<'t>) -> Option<Node<'t>> {
    match parts(arm.child_by_field_name("alternative")?)[..] {
        [next] if next.kind() == "if_statement" => Some(next),
        _ => None,
    }
}

/// An arm's condition, unless it cannot be read or may give the variable another value.
fn plain_condition(arm: Node<'_>) -> Option<Node<'_>> {
    let clause = arm.child_by_field_name("condition")?;
    let changes = |node: Node<'_>| {
        matches!(
            node.kind(),
            "assignment_expression" | "update_expression" | "declaration" | "init_statement"
        )
    };
    let plain = !clause.has_error() && !descendants(clause).any(changes);
    clause.child_by_field_name("value").filter(|_| plain)
}

struct Chains<'a> {
    code: &'a CCode,
    block: &'a Block,
    rule: &'a DeadBranchRule,
}

impl<'a> Chains<'a> {
    fn dead_arms(&self, arms: &[Node<'_>]) -> Vec<Spot> {
        let mut spots = Vec::new();
        // Each value taken, and the line of the arm that took it.
        let mut taken: HashMap<&str, u32> = HashMap::new();
        let mut chain_region = None;
        for &arm in arms {
            let region = self.region(arm.start_byte());
            if chain_region != Some(region) {
                taken.clear();
            }
            let condition = plain_condition(arm).filter(|condition| {
                let range = condition.byte_range();
                self.region(range.start) == region && self.region(range.end) == region
            });
            let Some(condition) = condition else {
                chain_region = None;
                continue;
            };
            // What this arm takes holds for the next only if its `else` is compiled with it.
            chain_region = arm
                .child_by_field_name("alternative")
                .filter(|rest| self.region(rest.start_byte()) == region && self.is_whole(arm))
                .map(|_| region);

            let line = self.code.line(self.block.offset_in_file(arm.start_byte()));
            let any_of: Option<Vec<&str>> = terms(condition, OR)
                .into_iter()
                .map(|term| self.value(term))
                .collect();
            let dead_for = match &any_of {
                Some(values) if values.iter().all(|value| taken.contains_key(value)) => {
                    values.clone()
                }
                Some(_) => Vec::new(),
                None if descendants(condition).any(|node| OR.contains(&node.kind())) => Vec::new(),
                None => terms(condition, AND)
                    .into_iter()
                    .filter_map(|term| self.value(term))
                    .filter(|value| taken.contains_key(value))
                    .collect(),
            };
            if !dead_for.is_empty() {
                spots.push(spot(line, &dead_for, &taken));
            }
            for value in any_of.into_iter().flatten() {
                taken.entry(value).or_insert(line);
            }
        }
        spots
    }

    /// Whether the parser reached the arm's `else` without skipping code, which might hold
    /// another `if` that the `else` belongs to.
    fn is_whole(&self, arm: Node<'_>) -> bool {
        arm.children(&mut arm.walk())
            .all(|child| child.kind() == "else_clause" || !child.has_error())
    }

    fn region(&self, offset: usize) -> Region {
        self.code.region(self.block.offset_in_file(offset))
    }

    /// The value, if `term` compares the variable with one.
    fn value(&self, term: Node<'_>) -> Option<&'a str> {
        let source = &self.block.text;
        let (left, right) = sides(term, &["=="])?;
        [(left, right), (right, left)]
            .into_iter()
            .find(|&(variable, value)| {
                text(variable, source) == self.rule.variable
                    && matches!(value.kind(), "identifier" | "qualified_identifier")
                    && text(value, source).starts_with(&self.rule.value_prefix)
            })
            .map(|(_, value)| text(value, source))
    }
}

fn spot(line: u32, values: &[&str], taken: &HashMap<&str, u32>) -> Spot {
    let takers: Vec<String> = values
        .iter()
        .filter_map(|value| Some(format!("line {} takes `{value}`", taken.get(value)?)))
        .collect();
    Spot {
        line,
        subject: values.join(", "),
        message: format!(
            "this arm is never reached: {}; fold it into the earlier arm",
            takers.join(", ")
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The line and subject of each dead arm in a function with this body.
    fn dead(body: &str) -> Vec<(u32, String)> {
        let rule = DeadBranchRule {
            paths: Vec::new(),
            variable: "k".into(),
            value_prefix: "K_".into(),
        };
        let spots = find(format!("void f() {{ {body}\n}}").as_bytes(), &rule).unwrap();
        spots.into_iter().map(|s| (s.line, s.subject)).collect()
    }

    /// The same for one chain, an arm to a line.
    fn chain(conditions: &[&str]) -> Vec<(u32, String)> {
        let arms: Vec<_> = conditions
            .iter()
            .map(|c| format!("if ({c}) {{\n}}"))
            .collect();
        dead(&arms.join(" else ").replace("{\n} else", "{}\nelse"))
    }

    #[test]
    fn an_arm_whose_values_are_all_taken_is_dead() {
        assert_eq!(chain(&["k == K_A", "k == K_A"]), [(2, "K_A".into())]);
        assert_eq!(
            chain(&["K_A == k", "x", "((k) == K_A)"]),
            [(3, "K_A".into())]
        );
        assert_eq!(
            chain(&[
                "k == K_A || k == K_B",
                "k == K_B or k == K_C",
                "(k == K_C) || k == K_A"
            ]),
            [(3, "K_C, K_A".into())]
        );
    }

    #[test]
    fn a_conjunction_is_dead_if_one_term_is_taken() {
        assert_eq!(
            chain(&["k == K_A", "x > 1 && k == K_A && y"]),
            [(2, "K_A".into())]
        );
    }

    #[test]
    fn arms_that_can_be_reached_or_are_mixed_are_left_alone() {
        for conditions in [
            &["k == K_A", "k == K_A || k == K_B"][..],
            &["k == K_A && x", "k == K_A"],
            &["k == K_A || x", "k == K_A"],
            &["k == K_A", "k == K_A || x"],
            &["k == K_A", "k == K_A && x || y"],
            &["k == K_A", "k == K_A && (x || y)"],
            &["k == K_A", "k == K_B && x"],
            &["k == K_A", "k != K_A"],
            &["k == K_A", "!(k == K_A) && x"],
            &["k == K_A", "other.k == K_A"],
            &["k == K_A", "j == K_A"],
            &["k == K_A", "k == K_AB"],
            &["k == K_A", "k == K_B", "k == J_A", "k == J_A"],
            &["k == K_A", "k == K_A && x OR_ELSE"],
            &["k == K_A(1)", "k == K_A(1)"],
            &["k == K_A", "(k = next()) > 0", "k == K_A"],
            &["k == K_A", "auto k = next(); k == K_A"],
        ] {
            assert_eq!(chain(conditions), [], "{conditions:?}");
        }
    }

    #[test]
    fn each_chain_stands_alone() {
        for body in [
            "if (k == K_A) {} else {} if (k == K_A) {} else {}",
            "if (k == K_A) { if (x) {} else if (k == K_A) {} }",
            "if (x) { if (k == K_A) {} } else if (k == K_A) {}",
            "if (k == K_A) if (x) a(); else if (k == K_A) b();",
            "if (k == K_A) WHEN(x) a(); else if (k == K_A) b();",
            "if (k == K_A) {} else { k = next(); if (k == K_A) {} }",
        ] {
            assert_eq!(dead(body), [], "{body}");
        }
    }

    #[test]
    fn chains_are_found_wherever_statements_stand() {
        for body in [
            "if (k == K_A) a();\nelse if (k == K_A) b();",
            "switch (x) { case 1: if (k == K_A) {}\nelse if (k == K_A) {} break; }",
            "run([&] { if (k == K_A) { EACH(x) y @ }\nelse /* } */ if (k == K_A) {} });",
            "LOCALS(a, b) if (k == K_A) {}\nelse if (k == K_A) {}",
        ] {
            assert_eq!(dead(body), [(2, "K_A".into())], "{body}");
        }
    }

    #[test]
    fn comments_and_strings_are_not_code() {
        for body in [
            "if (k == K_A) {} // else if (k == K_A) {}",
            "if (k == K_A) {} /* else if (k == K_A) {} */",
            "s = R\"(\nif (k == K_A) {} else if (k == K_A) {}\n)\";",
            "if (k == K_A) {} else if (x && y(\"k == K_A\")) {}",
        ] {
            assert_eq!(dead(body), [], "{body}");
        }
    }

    #[test]
    fn arms_that_may_not_be_compiled_together_are_left_alone() {
        for body in [
            "if (x) {\n#if A\n} else if (k == K_A) {\n#else\n} else if (k == K_A) {\n#endif\n}",
            "if (k == K_A) {}\n#if A\nelse\n#endif\nif (k == K_A) {}",
            "if (k == K_A) {} else if (k == K_A\n#if A\n&& x\n#endif\n) {}",
            "if (x) { if (k == K_A) {\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n}}} else if (k == K_A) {}}",
            "\n#if 0\nif (k == K_A) {} else if (k == K_A) {}\n#endif",
        ] {
            assert_eq!(dead(body), [], "{body}");
        }
        let within_an_arm = "if (k == K_A) {\n#if A\na();\n#endif\n} else if (k == K_A) {}";
        assert_eq!(dead(within_an_arm), [(5, "K_A".into())]);
    }

    #[test]
    fn depth_costs_no_stack() {
        let wrapped = format!("{}k == K_A{}", "(".repeat(20_000), ")".repeat(20_000));
        assert_eq!(chain(&["k == K_A", &wrapped]).len(), 1);
        assert_eq!(chain(&["k == K_A"; 5_000]).len(), 4_999);
    }
}
