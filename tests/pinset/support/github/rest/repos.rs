//! Routes about a repository and its pull requests.

use git2::{ObjectType, TreeWalkMode, TreeWalkResult};
use serde_json::{Value, json};

use super::super::http::Reply;
use super::super::shapes::{self, padded};
use super::super::state::{Caller, Pull, State};
use super::{Call, Outcome, invalid, required, text};

pub fn repository(state: &State, call: &Call) -> Outcome {
    let mut repo = state.repo_json(&call.repo);
    if let Some(parent) = &state.repo(&call.repo).parent {
        repo["parent"] = state.repo_json(parent);
    }
    Ok(Reply::json(200, &repo))
}

pub fn branch(state: &State, call: &Call, name: &str) -> Outcome {
    let repo = state.repo(&call.repo);
    let head = repo
        .shown_branches()
        .get(name)
        .ok_or_else(|| Reply::error(404, "Branch not found"))?;
    let checks: Vec<_> = repo
        .classic_checks
        .iter()
        .filter(|_| name == repo.default_branch)
        .collect();
    let contexts: Vec<_> = checks.iter().map(|check| &check["context"]).collect();
    let branch = json!({
        "name": name, "protected": !checks.is_empty(), "_links": padded(json!({}), "html self"),
        "commit": shapes::commit(*head),
        "protection": {"required_status_checks": {"contexts": contexts, "checks": checks}},
    });
    Ok(Reply::json(200, &padded(branch, "@protection")))
}

pub fn commit(state: &State, call: &Call, rev: &str) -> Outcome {
    let commit = state.repo(&call.repo).shown_commit(rev);
    let unknown = || Reply::error(422, &format!("No commit found for SHA: {rev}"));
    Ok(Reply::json(
        200,
        &shapes::commit(commit.ok_or_else(unknown)?),
    ))
}

/// `rev` names a commit or a tree.
pub fn tree(state: &State, call: &Call, rev: &str) -> Outcome {
    let repo = state.repo(&call.repo);
    if repo.branches.is_empty() {
        return Err(Reply::error(409, "Git Repository is empty."));
    }
    let git = repo.git().open();
    let id = repo.shown_commit(rev).or_else(|| rev.parse().ok());
    let tree = id.and_then(|id| git.find_object(id, None).ok()?.peel_to_tree().ok());
    let tree = tree.ok_or_else(Reply::not_found)?;
    let recursive = call.param("recursive").is_some();
    let (mut entries, mut truncated) = (Vec::new(), false);
    let visit = |folder: &str, entry: &git2::TreeEntry| {
        let kind = entry.kind().unwrap();
        let mut item = json!({
            "path": format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes())),
            "mode": format!("{:06o}", entry.filemode()), "type": kind.str(),
            "sha": entry.id().to_string(),
        });
        if let Ok(blob) = git.find_blob(entry.id()) {
            item["size"] = blob.size().into();
        }
        entries.push(padded(item, "url"));
        if kind != ObjectType::Tree || recursive && !repo.truncates_trees {
            return TreeWalkResult::Ok;
        }
        truncated |= recursive;
        TreeWalkResult::Skip
    };
    tree.walk(TreeWalkMode::PreOrder, visit).unwrap();
    let listing = json!({"sha": tree.id().to_string(), "truncated": truncated, "tree": entries});
    Ok(Reply::json(200, &padded(listing, "url")))
}

pub fn rules(state: &State, call: &Call, branch: &str) -> Outcome {
    let repo = state.repo(&call.repo);
    call.page(
        repo.rules.iter().filter(|_| branch == repo.default_branch),
        Value::clone,
    )
}

pub fn refs(state: &State, call: &Call, start: &str) -> Outcome {
    let branches = state.repo(&call.repo).shown_branches().iter();
    let matching = branches.filter(|(name, _)| format!("heads/{name}").starts_with(start));
    let refs = matching.map(|(name, head)| {
        let object = padded(json!({"type": "commit", "sha": head.to_string()}), "url");
        padded(
            json!({"ref": format!("refs/heads/{name}"), "object": object}),
            "url node_id",
        )
    });
    Ok(Reply::json(200, &refs.collect()))
}

/// The last made comes first, whenever it was published.
pub fn releases(state: &State, call: &Call) -> Outcome {
    if call.count("page", 1) * call.count("per_page", 30) > 1000 {
        return Err(Reply::error(
            422,
            "Only the first 1000 results are available.",
        ));
    }
    let sees_drafts = state
        .authorize(call.caller, &call.repo, "contents", "write")
        .is_ok();
    let repo = state.repo(&call.repo);
    let releases = repo.releases.iter().rev();
    call.page(
        releases.filter(|release| sees_drafts || release.published.is_some()),
        |release| shapes::release(release, repo.visits),
    )
}

pub fn permission(state: &State, call: &Call, login: &str) -> Outcome {
    let repo = state.repo(&call.repo);
    if !matches!(call.caller, Caller::Installation { repos, .. } if repos.contains(&repo.name)) {
        return Err(Reply::error(
            403,
            "Must have push access to view collaborator permission.",
        ));
    }
    let stranger = if repo.private { "none" } else { "read" };
    let role = repo.roles.get(login).map_or(stranger, String::as_str);
    let permission = match role {
        "maintain" => "write",
        "triage" => "read",
        role => role,
    };
    Ok(Reply::json(
        200,
        &json!({"permission": permission, "role_name": role, "user": null}),
    ))
}

pub fn pulls(state: &State, call: &Call) -> Outcome {
    let label = |pull: &Pull| {
        Some(format!(
            "{}:{}",
            state.repo(pull.head_repo.as_ref()?).owner(),
            pull.branch
        ))
    };
    let mut pulls: Vec<_> = state
        .repo(&call.repo)
        .shown_pulls()
        .values()
        .filter(|pull| call.wants_state(pull.open))
        .filter(|pull| {
            call.param("head")
                .is_none_or(|head| label(pull).as_deref() == Some(head))
        })
        .collect();
    if call.param("direction") != Some("asc") {
        pulls.reverse();
    }
    call.page(pulls, |pull| state.pull_json(&call.repo, pull))
}

pub fn pull(state: &State, call: &Call, number: u32) -> Outcome {
    let pull = state
        .repo(&call.repo)
        .shown_pulls()
        .get(&number)
        .ok_or_else(Reply::not_found)?;
    Ok(Reply::json(200, &state.pull_json(&call.repo, pull)))
}

pub fn create_pull(state: &mut State, call: &Call) -> Outcome {
    let repo = state.repo(&call.repo);
    let (branch, target) = (
        required(call.body, "head", 255)?,
        required(call.body, "base", 255)?,
    );
    let tip = |name| {
        repo.branches
            .get(name)
            .copied()
            .ok_or_else(|| invalid("no such branch"))
    };
    let (head, base) = (tip(branch)?, tip(target)?);
    let head_repo = Some(repo.name.clone());
    if repo
        .pulls
        .values()
        .any(|p| p.open && p.branch == branch && p.head_repo == head_repo)
    {
        return Err(invalid(&format!(
            "A pull request already exists for {}:{branch}.",
            repo.owner()
        )));
    }
    if repo.git().contains(base, head) {
        return Err(invalid(&format!(
            "No commits between {target} and {branch}"
        )));
    }
    let new = Pull {
        number: 0,
        title: required(call.body, "title", 256)?.into(),
        body: text(call.body, "body", 65_536)?.unwrap_or_default().into(),
        author: call.caller.login().into(),
        head,
        branch: branch.into(),
        head_repo,
        target: target.into(),
        base,
        open: true,
        draft: false,
        merged: None,
        stack: None,
    };
    let number = state.add_pull(&call.repo, new);
    Ok(written(201, state, call, number))
}

/// The answer to a write never lags.
fn written(status: u16, state: &State, call: &Call, number: u32) -> Reply {
    let pull = &state.repo(&call.repo).pulls[&number];
    Reply::json(status, &state.pull_json(&call.repo, pull))
}

pub fn edit_pull(state: &mut State, call: &Call, number: u32) -> Outcome {
    let retarget = match call.body["base"].as_str() {
        Some(branch) => {
            let tip = state.repo(&call.repo).branches.get(branch);
            Some((
                branch.to_owned(),
                *tip.ok_or_else(|| invalid("no such branch"))?,
            ))
        }
        None => None,
    };
    let edited = state
        .repo_mut(&call.repo)
        .pulls
        .get_mut(&number)
        .ok_or_else(Reply::not_found)?;
    let before = edited.clone();
    super::threads::apply_edit(call, &mut edited.title, &mut edited.body, &mut edited.open)?;
    if let Some(target) = retarget {
        (edited.target, edited.base) = target;
    }
    let action = if before.open && !edited.open {
        "closed"
    } else {
        "edited"
    };
    state.announce_pull(&call.repo, &before, action);
    Ok(written(200, state, call, number))
}
