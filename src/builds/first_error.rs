//! Finds the line of a failed command's output that a person would look at first.

use std::sync::LazyLock;

use regex::Regex;

use super::Failure;

const EXCERPT_LINES: usize = 20;
const LINE_CHARS: usize = 300;

/// Best first. A build tool's own "FAILED" line comes before the compiler's message, and says less.
static ERRORS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let patterns = [
        r"[\d)]: (?:fatal |catastrophic )?error\b|^error(?:\[\w+\])?: |^CMake Error|undefined (?:reference|symbol)|multiple definition of",
        r"Assertion .* failed|ASSERT.* failed|panicked at |^\w+Error: |\bFAIL\b",
        r"\bFAILED\b|(?i:\berror:)|: not found$|No such file or directory|Segmentation fault",
    ];
    patterns
        .iter()
        .filter_map(|pattern| Regex::new(pattern).ok())
        .collect()
});

/// `path:12`, `path(12)`, `"path", line 12`, or a linker's `path:(section)`.
static PLACE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"([\w./+@-]+\.[A-Za-z]\w*)(?:(?:[:(]|\x22, line )(\d+)|:\()").ok()
});

/// The failure's `path` is as the command wrote it, and its `pins` are still empty.
pub fn explain(reason: String, output: &str) -> Failure {
    let lines = || output.trim().lines();
    let found = ERRORS
        .iter()
        .find_map(|error| lines().position(|line| error.is_match(line)));
    // Python names the place some lines before the error.
    let frame = found.and_then(|error| {
        (error.saturating_sub(3)..error).rfind(|&at| {
            lines()
                .nth(at)
                .is_some_and(|line| line.trim_start().starts_with("File \""))
        })
    });
    let start = frame
        .or(found)
        .unwrap_or_else(|| lines().count().saturating_sub(EXCERPT_LINES));
    let excerpt: Vec<_> = lines()
        .skip(start)
        .take(EXCERPT_LINES)
        .map(shortened)
        .collect();
    // Some compilers give the place on a line of its own.
    let pointer = excerpt
        .get(1)
        .filter(|line| line.trim_start().starts_with("-->"));
    let place = found
        .and(pointer.or(excerpt.first()))
        .and_then(|line| PLACE.as_ref()?.captures(line));
    let group = |number| Some(place.as_ref()?.get(number)?.as_str());
    Failure {
        reason,
        first_error: found.and_then(|at| lines().nth(at)).map(shortened),
        path: group(1).map(String::from),
        line: group(2).and_then(|line| line.parse().ok()),
        pins: Vec::new(),
        excerpt: excerpt.join("\n"),
    }
}

fn shortened(line: &str) -> String {
    let mut chars = line.chars();
    let start: String = chars.by_ref().take(LINE_CHARS).collect();
    start + chars.next().map_or("", |_| "…")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_compilers_line_wins_over_the_build_tools() {
        let cases = [
            (
                "  File \"run.py\", line 2\n    import bad\n  File \"src/bad.py\", line 1\n    def\n       ^\nSyntaxError: invalid syntax",
                "src/bad.py",
                Some(1),
            ),
            (
                "FAILED: a.o\ncc -Werror -c x.c\n../src/a.c:3:1: error: no\nb.c:9: error: no",
                "../src/a.c",
                Some(3),
            ),
            (
                "k.cuh:1: warning: eh\nsrc/k.cu(41): error: identifier is undefined",
                "src/k.cu",
                Some(41),
            ),
            (
                "ld: in function `main':\nmain.c:(.text+0x9): undefined reference to `f'",
                "main.c",
                None,
            ),
            (
                "error[E0425]: cannot find value\n --> src/lib.rs:7:5",
                "src/lib.rs",
                Some(7),
            ),
            (
                "CMake Error at src/CMakeLists.txt:12 (add_library):",
                "src/CMakeLists.txt",
                Some(12),
            ),
            (
                "unit: tests/t.c:8: main: Assertion `x' failed.",
                "tests/t.c",
                Some(8),
            ),
        ];
        for (output, path, line) in cases {
            let failure = explain(String::new(), output);
            assert_eq!(
                (failure.path.as_deref(), failure.line),
                (Some(path), line),
                "{output}"
            );
        }
    }

    #[test]
    fn output_with_no_error_gives_its_end() {
        let output: String = (1..=100).map(|line| format!("a.c:{line} fine\n")).collect();
        let failure = explain(String::new(), &output);
        assert_eq!((failure.first_error, failure.path), (None, None));
        assert!(failure.excerpt.starts_with("a.c:81 ") && failure.excerpt.ends_with("100 fine"));
    }
}
