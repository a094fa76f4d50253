//! The stand-in's state as GitHub's JSON, with every field that the OpenAPI description requires.

use serde_json::{Value, json};

use super::state::{CheckRun, Comment, Pull, Release, Repository, Stack, State};
use super::{APP_ID, BOT};

const LONG_AGO: &str = "2025-01-01T00:00:00Z";
/// For the many addresses that pinset never follows.
pub const UNUSED: &str = "https://example.invalid/";

pub fn merged(mut into: Value, from: Value) -> Value {
    let Value::Object(from) = from else {
        panic!("{from} is not an object")
    };
    into.as_object_mut().unwrap().extend(from);
    into
}

/// Adds the fields in `names` with a dull value of the type that each mark stands for.
pub fn padded(mut object: Value, names: &str) -> Value {
    for name in names.split_whitespace() {
        let (name, value) = match name.split_at(1) {
            ("@", name) => (format!("{name}_url"), json!(UNUSED)),
            ("?", name) => (name.into(), Value::Null),
            ("#", name) => (name.into(), json!(0)),
            ("!", name) => (name.into(), json!(false)),
            ("*", name) => (name.into(), json!([])),
            ("~", name) => (name.into(), json!(LONG_AGO)),
            _ => (name.into(), json!(UNUSED)),
        };
        object[name] = value;
    }
    object
}

pub fn user(login: &str) -> Value {
    let kind = if login.ends_with("[bot]") {
        "Bot"
    } else {
        "User"
    };
    padded(
        json!({"login": login, "id": crc32fast::hash(login.as_bytes()), "type": kind}),
        "url node_id ?gravatar_id !site_admin @avatar @events @followers @following @gists @html \
         @organizations @received_events @repos @starred @subscriptions",
    )
}

pub fn release(release: &Release, downloads: u64) -> Value {
    let asset = padded(
        json!({
            "id": release.id, "name": "build.zip", "content_type": "application/zip",
            "state": "uploaded", "download_count": downloads,
        }),
        "url node_id #size ?digest ?label ?uploader @browser_download ~created_at ~updated_at",
    );
    padded(
        json!({
            "id": release.id, "tag_name": release.tag, "author": user("maintainer"),
            "draft": release.published.is_none(), "published_at": release.published,
            // Neither may be relied on: real build tags are prereleases, and name a branch here.
            "prerelease": true, "target_commitish": "master", "assets": [asset],
        }),
        "url node_id ?name ~created_at @assets @upload @tarball @zipball @html",
    )
}

pub fn commit(id: git2::Oid) -> Value {
    let details = json!({"tree": padded(json!({}), "sha url")});
    let details = padded(details, "url message ?author ?committer #comment_count");
    let commit = json!({"sha": id.to_string(), "commit": details});
    padded(
        commit,
        "url node_id @html @comments ?author ?committer *parents",
    )
}

pub fn stack(stack: &Stack) -> Value {
    json!({
        "id": stack.number, "number": stack.number, "position": stack.position, "size": stack.size,
        "base": {"ref": stack.target, "sha": stack.base.to_string()},
    })
}

fn open_or_closed(open: bool) -> &'static str {
    if open { "open" } else { "closed" }
}

fn page_of(repo: &Repository, number: u32) -> String {
    let kind = if repo.pulls.contains_key(&number) {
        "pull"
    } else {
        "issues"
    };
    format!("https://github.com/{}/{kind}/{number}", repo.name)
}

/// An issue, or a pull request seen as one.
pub fn issue(repo: &Repository, number: u32) -> Value {
    let (title, body, author, open) = match (repo.issues.get(&number), repo.pulls.get(&number)) {
        (Some(issue), _) => (&issue.title, &issue.body, &issue.author, issue.open),
        (_, Some(pull)) => (&pull.title, &pull.body, &pull.author, pull.open),
        _ => panic!("{} has no #{number}", repo.name),
    };
    let mut issue = json!({
        "id": number, "number": number, "title": title, "body": body, "user": user(author),
        "state": open_or_closed(open), "html_url": page_of(repo, number),
    });
    if repo.pulls.contains_key(&number) {
        issue["pull_request"] = padded(json!({}), "url @diff @html @patch");
    }
    padded(
        issue,
        "url node_id ?assignee ?closed_at ?milestone #comments *labels !locked ~created_at \
         ~updated_at @comments @events @labels @repository",
    )
}

impl State {
    /// As in lists and payloads, which leave out the parent.
    pub fn repo_json(&self, name: &str) -> Value {
        let repo = self.repo(name);
        padded(
            json!({
                "id": repo.id, "full_name": repo.name, "name": repo.name.split('/').nth(1),
                "owner": user(repo.owner()), "private": repo.private, "fork": repo.parent.is_some(),
                "default_branch": repo.default_branch, "has_issues": repo.has_issues,
                "has_pull_requests": !repo.pulls_are_off,
                "html_url": format!("https://github.com/{}", repo.name),
                "pushed_at": repo.pushed_at, "stargazers_count": repo.visits,
            }),
            "url node_id ?description ?homepage ?language ?license ?mirror_url #forks #forks_count \
             #open_issues #open_issues_count #size #watchers #watchers_count \
             #network_count #subscribers_count !archived !disabled !has_discussions !has_downloads \
             !has_pages !has_projects !has_wiki ~created_at ~updated_at @archive \
             @assignees @blobs @branches @clone @collaborators @comments @commits @compare @contents \
             @contributors @deployments @downloads @events @forks @git @git_commits @git_refs \
             @git_tags @hooks @issue_comment @issue_events @issues @keys @labels @languages @merges \
             @milestones @notifications @pulls @releases @ssh @stargazers @statuses @subscribers \
             @subscription @svn @tags @teams @trees",
        )
    }

    pub fn pull_json(&self, repo: &str, pull: &Pull) -> Value {
        let side = |repo: Option<&str>, branch: &str, commit: String| {
            let owner = repo.map_or("ghost", |repo| self.repo(repo).owner());
            let mut side =
                json!({"label": format!("{owner}:{branch}"), "ref": branch, "sha": commit});
            side["user"] = user(owner);
            side["repo"] = repo.map(|repo| self.repo_json(repo)).into();
            side
        };
        let links = "comments commits statuses html issue review_comments review_comment self";
        // Until it is merged, this names a trial merge that no branch holds.
        let merge = pull
            .merged
            .map_or("f".repeat(40), |(commit, _)| commit.to_string());
        let mut json = json!({
            "id": pull.number, "number": pull.number, "title": pull.title, "draft": pull.draft,
            "body": Some(&pull.body).filter(|body| !body.is_empty()),
            "state": open_or_closed(pull.open), "html_url": page_of(self.repo(repo), pull.number),
            "merged": pull.merged.is_some(), "merged_at": pull.merged.map(|(_, time)| time),
            "merge_commit_sha": merge, "author_association": "NONE", "mergeable_state": "unknown",
        });
        json["user"] = user(&pull.author);
        json["stack"] = pull.stack.as_ref().map(stack).into();
        json["head"] = side(
            pull.head_repo.as_deref(),
            &pull.branch,
            pull.head.to_string(),
        );
        json["base"] = side(Some(repo), &pull.target, pull.base.to_string());
        json["_links"] = links
            .split(' ')
            .map(|link| (link, json!({"href": UNUSED})))
            .collect();
        padded(
            json,
            "url node_id ?assignee ?auto_merge ?closed_at ?mergeable ?merged_by ?milestone *labels \
             !locked !maintainer_can_modify #additions #changed_files #comments #commits #deletions \
             #review_comments ~created_at ~updated_at @comments @commits @diff @issue @patch \
             @review_comment @review_comments @statuses",
        )
    }

    pub fn comment_json(&self, repo: &Repository, comment: &Comment) -> Value {
        let json = json!({
            "id": comment.id, "body": comment.body, "user": user(&comment.author),
            "html_url": format!("{}#issuecomment-{}", page_of(repo, comment.on), comment.id),
            "created_at": comment.created, "updated_at": comment.updated,
            // It says nothing true about anyone's access.
            "author_association": "MEMBER",
            "performed_via_github_app": (comment.author == BOT).then(|| self.app_json()),
        });
        padded(json, "url node_id @issue")
    }

    pub fn check_json(&self, run: &CheckRun) -> Value {
        let output = json!({
            "title": run.title, "summary": run.summary, "text": run.text,
            "annotations_count": run.annotations.len(), "annotations_url": UNUSED,
        });
        let json = json!({
            "id": run.id, "name": run.name, "head_sha": run.head, "external_id": run.external_id,
            "status": run.status, "conclusion": run.conclusion, "details_url": run.details_url,
            "started_at": run.started_at, "completed_at": run.completed_at, "output": output,
            "check_suite": {"id": 1}, "app": self.app_json(),
        });
        padded(json, "url node_id @html *pull_requests")
    }

    pub fn app_json(&self) -> Value {
        let json = json!({
            "id": APP_ID, "slug": "pinset", "name": "pinset", "owner": user("downstream"),
            "html_url": format!("{}/apps/pinset", self.site),
            "permissions": self.app.permissions, "events": self.app.events,
        });
        padded(
            json,
            "node_id ?description @external ~created_at ~updated_at",
        )
    }

    pub fn installation_json(&self, id: u64) -> Value {
        let installation = &self.installations[&id];
        // The description wants it to be a user and an enterprise at once.
        let account = padded(
            user(&installation.owner),
            "name slug ~created_at ~updated_at",
        );
        let json = json!({
            "id": id, "app_id": APP_ID, "app_slug": "pinset", "account": account,
            "permissions": installation.permissions, "events": self.app.events,
            "target_type": "User", "repository_selection": "selected",
            "html_url": format!("{}/settings/installations/{id}", self.site),
            "suspended_at": installation.suspended.then_some(LONG_AGO),
        });
        padded(
            json,
            "#target_id ?single_file_name ?suspended_by @access_tokens @repositories ~created_at \
             ~updated_at",
        )
    }
}
