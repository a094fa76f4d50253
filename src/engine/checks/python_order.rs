//! Parameters and arguments in an order that Python rejects and the grammar does not. Keeping two
//! pins' additions to one list can leave them so.

use tree_sitter::Node;

use super::python_nodes::{Kinded, line};
use super::syntax::parts;

pub fn first_error(nodes: &[Kinded<'_>]) -> Option<(u32, &'static str)> {
    let error = nodes.iter().find_map(|&(kind, node)| match kind {
        "parameters" | "lambda_parameters" => among_parameters(node),
        "argument_list" => among_arguments(node),
        _ => None,
    });
    error.map(|(node, cause)| (line(node), cause))
}

fn among_parameters(list: Node<'_>) -> Option<(Node<'_>, &'static str)> {
    let (mut default, mut star, mut double_star) = (false, false, false);
    for parameter in parts(list) {
        let bare = parameter
            .named_child(0)
            .filter(|_| parameter.kind() == "typed_parameter");
        match bare.unwrap_or(parameter).kind() {
            _ if double_star => return Some((parameter, "a parameter follows the `**` one")),
            "list_splat_pattern" | "keyword_separator" if star => {
                return Some((parameter, "there are two `*` parameters"));
            }
            "list_splat_pattern" | "keyword_separator" => star = true,
            "dictionary_splat_pattern" => double_star = true,
            "default_parameter" | "typed_default_parameter" => default = true,
            "identifier" if default && !star => {
                return Some((
                    parameter,
                    "a parameter without a default follows one with a default",
                ));
            }
            _ => {}
        }
    }
    None
}

fn among_arguments(list: Node<'_>) -> Option<(Node<'_>, &'static str)> {
    let (mut keyword, mut double_star) = (false, false);
    for argument in parts(list) {
        // By its first sign, since the grammar sometimes reads `*a.b` as `(*a).b`.
        let opening = std::iter::successors(Some(argument), |node| node.child(0)).last();
        match (argument.kind(), opening.map(|sign| sign.kind())) {
            ("keyword_argument", _) => keyword = true,
            (_, Some("**")) => double_star = true,
            (_, Some("*")) if !double_star => {}
            _ if keyword || double_star => {
                return Some((argument, "a positional argument follows a keyword one"));
            }
            _ => {}
        }
    }
    None
}
