//! JSON as people save it: read where the meaning is certain, with a note of what strict readers
//! would reject.

use std::collections::HashSet;

use encoding_rs::UTF_8;
use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions};

use crate::model::text::{TextFile, quoted};

use crate::model::{FileProblem, FormProblem};

const MAX_DEPTH: usize = 64;
/// A file can hold a comment on every line; the first few make the point.
const MAX_SYNTAX_NOTES: usize = 20;

pub const LENIENCY: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub struct Document<'a> {
    pub root: Object<'a>,
    pub form: Vec<FormProblem>,
}

/// Parses a file that must hold one object. `example` shows the smallest one that would do.
pub fn parse<'a>(file: &'a TextFile, example: &str) -> Result<Document<'a>, FileProblem> {
    let collect = CollectOptions {
        comments: CommentCollectionStrategy::AsTokens,
        tokens: true,
    };
    let parsed = jsonc_parser::parse_to_ast(&file.text, &collect, &LENIENCY)
        .map_err(|error| syntax_problem(file, &error))?;
    let tokens = parsed.tokens.unwrap_or_default();
    check_depth(file, &tokens)?;
    let fix = format!("write it like {example}");
    match parsed.value {
        Some(Value::Object(root)) => Ok(Document {
            root,
            form: form_problems(file, &tokens),
        }),
        Some(other) => Err(wrong_type(file, &other, "the file", "an object", &fix)),
        None => Err(file.problem(0, "the file is empty", fix)),
    }
}

fn syntax_problem(file: &TextFile, error: &ParseError) -> FileProblem {
    use ParseErrorKind as Kind;
    let offset = error.range().start;
    let rest = file.text.get(offset..).unwrap_or("");
    if ["NaN", "Infinity", "-Infinity"]
        .iter()
        .any(|word| rest.starts_with(word))
    {
        return file.problem(
            offset,
            "JSON has no NaN or Infinity",
            "write a number, or null",
        );
    }
    let fix = match error.kind() {
        Kind::NestingDepthExceeded => return too_deep(file, offset),
        Kind::ExpectedComma => "add a comma here",
        Kind::UnexpectedComma => "remove this comma",
        Kind::ExpectedColonAfterObjectKey => "write it as \"key\": value",
        Kind::UnterminatedArray => "close the list that starts here with ]",
        Kind::UnterminatedObject => "close the object that starts here with }",
        Kind::UnexpectedCloseBrace | Kind::UnexpectedCloseBracket => {
            "check that each [ is closed by ] and each { by }"
        }
        Kind::MultipleRootJsonValues => "remove what follows the closing }",
        Kind::SingleQuotedStringsNotAllowed | Kind::ExpectedStringObjectProperty => {
            "put it in double quotation marks"
        }
        Kind::UnexpectedWord => {
            "put text in double quotation marks; true, false and null are lower-case"
        }
        Kind::String(_) => "close the string with \", and write a backslash in it as \\\\",
        _ => "look for a missing quotation mark, comma or bracket here or just before",
    };
    let mut cause = error.kind().to_string();
    if let Some(initial) = cause.get_mut(..1) {
        initial.make_ascii_lowercase();
    }
    file.syntax_problem(offset, format!("not valid JSON: {cause}"), fix)
}

fn check_depth(file: &TextFile, tokens: &[TokenAndRange]) -> Result<(), FileProblem> {
    let mut depth = 0_usize;
    for TokenAndRange { token, range } in tokens {
        match token {
            Token::OpenBrace | Token::OpenBracket => depth += 1,
            Token::CloseBrace | Token::CloseBracket => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(too_deep(file, range.start));
        }
    }
    Ok(())
}

fn too_deep(file: &TextFile, offset: usize) -> FileProblem {
    let cause = format!("lists and objects are nested more than {MAX_DEPTH} deep");
    file.problem(offset, cause, "remove the nesting")
}

fn form_problems(file: &TextFile, tokens: &[TokenAndRange]) -> Vec<FormProblem> {
    let note = |line, message: &str, fix: &str| FormProblem {
        pin: None,
        line,
        message: message.into(),
        fix: fix.into(),
    };
    let mut notes = Vec::new();
    let mut last_comma = None;
    for TokenAndRange { token, range } in tokens {
        match token {
            Token::CommentLine(_) | Token::CommentBlock(_) => notes.push(note(
                file.line(range.start),
                "JSON has no comments",
                "delete the comment, or move its text under \"_doc\"",
            )),
            Token::Comma => last_comma = Some(range.start),
            Token::CloseBrace | Token::CloseBracket => {
                notes.extend(last_comma.take().map(|comma| {
                    note(
                        file.line(comma),
                        "a comma follows the last item",
                        "delete that comma",
                    )
                }));
            }
            _ => last_comma = None,
        }
        if notes.len() >= MAX_SYNTAX_NOTES {
            break;
        }
    }
    // The lenient parser also lets through odd white space and raw control characters.
    if notes.is_empty()
        && let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(&file.text)
    {
        notes.push(note(
            error.line() as u32,
            &format!("not strict JSON: {error}"),
            "retype the white space there; a string cannot hold a raw tab or line break",
        ));
    }
    if let Some(encoding) = file.marked_as {
        let message = if encoding == UTF_8 {
            "the file starts with a byte-order mark"
        } else {
            "the file is saved as UTF-16"
        };
        let fix = "save it as UTF-8 without a byte-order mark";
        notes.insert(0, note(1, message, fix));
    }
    notes
}

/// The value of `key`, unless it is absent or null.
pub fn field<'a, 'b>(
    file: &TextFile,
    object: &'b Object<'a>,
    key: &str,
) -> Result<Option<&'b Value<'a>>, FileProblem> {
    let mut found = object
        .properties
        .iter()
        .filter(|field| field.name.as_str() == key);
    let value = found.next().map(|field| &field.value);
    match found.next() {
        Some(second) => Err(repeated_key(file, second.start(), key)),
        None => Ok(value.filter(|value| !matches!(value, Value::NullKeyword(_)))),
    }
}

/// Readers disagree on which of two equal keys counts, so neither is taken.
pub fn unique_keys(file: &TextFile, object: &Object) -> Result<(), FileProblem> {
    let mut seen = HashSet::new();
    let mut fields = object.properties.iter();
    match fields.find(|field| !seen.insert(field.name.as_str())) {
        Some(second) => Err(repeated_key(file, second.start(), second.name.as_str())),
        None => Ok(()),
    }
}

fn repeated_key(file: &TextFile, offset: usize, key: &str) -> FileProblem {
    let cause = format!("the key {} appears twice", quoted(key));
    file.problem(offset, cause, "join the two, or delete one")
}

/// Other keys are allowed, so a slip in an optional one would silently change what the file says.
pub fn refuse_misspelling(file: &TextFile, object: &Object, key: &str) -> Result<(), FileProblem> {
    let has = |name: &str| object.get(name).is_some();
    let resembles = |name: &str| {
        name.len() <= key.len() + 2
            && !name.starts_with('_')
            && strsim::damerau_levenshtein(&name.trim().to_lowercase(), key) <= 1
    };
    let mut fields = object.properties.iter();
    match fields.find(|field| resembles(field.name.as_str())) {
        Some(field) if !has(key) => Err(file.problem(
            field.start(),
            format!("unknown key {}", quoted(field.name.as_str())),
            format!("write \"{key}\""),
        )),
        _ => Ok(()),
    }
}

pub fn wrong_type(
    file: &TextFile,
    value: &Value,
    what: &str,
    wanted: &str,
    fix: &str,
) -> FileProblem {
    let found = match value {
        Value::StringLit(_) => "a string",
        Value::NumberLit(_) => "a number",
        Value::BooleanLit(_) => "true or false",
        Value::Object(_) => "an object",
        Value::Array(_) => "a list",
        Value::NullKeyword(_) => "null",
    };
    let cause = format!("{what} must be {wanted}, not {found}");
    file.problem(value.start(), cause, fix)
}
