//! git over HTTP, through `git http-backend`, behind the same tokens as the API.

use std::io::Write;
use std::process::{Command, Stdio};

use axum::body::Bytes;

use super::Shared;
use super::http::Reply;
use super::state::{Caller, Logged};

pub(super) async fn serve(shared: &Shared, request: &Logged, body: Bytes) -> Reply {
    let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
    let (name, rest) = path[1..].split_once(".git/").unwrap();
    let level = if request.path.contains("git-receive-pack") {
        "write"
    } else {
        "read"
    };
    let mut backend = {
        let state = shared.lock();
        match state.authorize(&request.caller, name, "contents", level) {
            Ok(()) => {}
            Err(_) if request.caller == Caller::Anonymous => {
                return Reply::empty(401).header("www-authenticate", r#"Basic realm="GitHub""#);
            }
            // git shows a refusal's body only if it is plain text.
            Err(refusal) => {
                let body = format!(
                    "Permission to {name}.git denied to {}.",
                    request.caller.login()
                );
                let reply = Reply {
                    body: body.into(),
                    ..Reply::empty(refusal.status)
                };
                return reply.header("content-type", "text/plain");
            }
        }
        let repo = state.repo(name);
        let mut backend = repo.git().git_command();
        backend.env("GIT_PROJECT_ROOT", &state.git_root);
        backend.env("PATH_INFO", format!("/{}.git/{rest}", repo.name));
        backend
    };
    backend.arg("http-backend").env("GIT_HTTP_EXPORT_ALL", "1");
    backend
        .env("REQUEST_METHOD", &request.method)
        .env("QUERY_STRING", query);
    backend.env("CONTENT_LENGTH", body.len().to_string());
    for (header, variable) in [
        ("content-type", "CONTENT_TYPE"),
        ("content-encoding", "HTTP_CONTENT_ENCODING"),
        ("git-protocol", "GIT_PROTOCOL"),
    ] {
        if let Some(value) = request.headers.get(header) {
            backend.env(variable, value.to_str().unwrap());
        }
    }
    tokio::task::spawn_blocking(move || run_cgi(backend, &body))
        .await
        .unwrap()
}

fn run_cgi(mut program: Command, input: &[u8]) -> Reply {
    let mut child = program
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap().stdout
    });
    let end = memchr::memmem::find(&output, b"\r\n\r\n").unwrap();
    let mut reply = Reply {
        body: output[end + 4..].into(),
        ..Reply::empty(200)
    };
    for line in String::from_utf8_lossy(&output[..end]).lines() {
        match line.split_once(": ").unwrap() {
            ("Status", status) => reply.status = status[..3].parse().unwrap(),
            (name, value) => reply = reply.header(name, value),
        }
    }
    reply
}
