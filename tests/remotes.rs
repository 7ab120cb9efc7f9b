//! Sources that are URLs, served from this machine.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;

use crate::support::{Fixture, SHOP, assert_has, commit, git};

const SECRET: &str = "hunter2";

/// Serves a folder over git's plain HTTP protocol to `ann` with the secret, and returns its address.
fn serve_with_password(root: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<String> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let path = head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or("/");
            let (status, body) = match fs::read(root.join(&path[1..])) {
                _ if !head.iter().any(|line| line.ends_with("Basic YW5uOmh1bnRlcjI=")) => {
                    ("401 Unauthorized", Vec::new())
                }
                Ok(body) => ("200 OK", body),
                Err(_) => ("404 Not Found", Vec::new()),
            };
            let head = format!(
                "HTTP/1.1 {status}\r\nWWW-Authenticate: Basic\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            let _ = stream.write_all(&[head.into_bytes(), body].concat());
        }
    });
    address
}

#[test]
fn credentials_are_used_and_never_stored_or_shown() {
    let fixture = Fixture::with(SHOP);
    fixture.git(&["update-server-info"]);
    let address = serve_with_password(fixture.path(""));
    let url = |user: &str| format!("http://{user}{address}/shop/.git");
    let refused = fixture.command(&["index", &url("ann:wrong-secret@")]).output().unwrap();
    let message = String::from_utf8_lossy(&refused.stderr);
    assert!(
        !refused.status.success() && message.contains("cannot fetch") && !message.contains("wrong-secret"),
        "{message}"
    );

    let output = fixture.ok(&["index", &url(&format!("ann:{SECRET}@"))]) + &fixture.ok(&["status"]);
    assert_has(&output, &["5 files", &url("")]);
    let stored =
        walkdir::WalkDir::new(&fixture.index).into_iter().flatten().filter_map(|entry| fs::read(entry.path()).ok());
    assert!(
        !stored
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
            .chain([output])
            .any(|text| text.contains(SECRET))
    );

    // The index does not know the password, so a later run needs the user's credential helper.
    let newer = fixture.commit("//- New.java\nclass New {}");
    fixture.git(&["update-server-info"]);
    fixture.fails(&["index"], 1, &["shop keeps its last rows"]);
    fixture.file("home/.git-credentials", format!("http://ann:{SECRET}@{address}\n"));
    fixture.file("home/.gitconfig", "[credential]\nhelper = store");
    assert_eq!(fixture.json(&["index"])["commits"]["shop"], *newer);
    fixture.verify();
}

#[test]
fn git_can_neither_show_nor_store_the_credentials() {
    let mut fixture = Fixture::with(SHOP);
    fixture.git(&["update-server-info"]);
    let address = serve_with_password(fixture.path(""));
    fixture.file(
        "home/.gitconfig",
        format!("[credential]\nhelper = store\n[credential \"http://{address}\"]\nhelper = store"),
    );
    // The trace has the arguments of every process that git starts.
    fixture.variables.push(("GIT_TRACE", fixture.path("trace").display().to_string()));
    fixture.ok(&["index", &format!("http://ann:hunter%32@{address}/shop/.git")]);
    let trace = fs::read_to_string(fixture.path("trace")).unwrap();
    assert!(trace.contains("remote-http") && !trace.contains("hunter"), "{trace}");
    assert!(!fixture.path("home/.git-credentials").exists());

    // A user alone in the URL gets the password that a helper has for that user.
    fixture.file("home/.git-credentials", format!("http://bob:other@{address}\nhttp://ann:{SECRET}@{address}\n"));
    fixture.ok(&["index", &format!("http://ann@{address}/shop/.git")]);
}

#[test]
fn no_message_quotes_a_password() {
    let fixture = Fixture::with(SHOP);
    let url = format!("file://ann:{SECRET}@localhost/absent.git");
    let pipeline = fixture.file("pipeline.toml", format!("sources = ['{url}']"));
    let without_scheme = format!("ann:{SECRET}@localhost/absent.git");
    let commands: [&[&str]; 5] = [
        &["index", "--pipeline", &pipeline],
        &["index", "--pipeline", &url],
        &["index", "shop", "--rev", &url],
        &["index", &without_scheme],
        &["status", &url],
    ];
    for args in commands {
        let message = String::from_utf8(fixture.command(args).output().unwrap().stderr).unwrap();
        assert!(message.contains("ann:***@") && !message.contains(SECRET), "{message}");
    }
}

fn with_remote(settings: &str) -> Fixture {
    let fixture = Fixture::with(SHOP);
    git(&fixture.path(""), &["init", "-q", "-b", "main", "far"]);
    commit(&fixture.path("far"), "//- Far.java\nclass Far { void f(shop.Buffer buffer) { buffer.retain(); } }");
    fixture.file(
        "pipeline.toml",
        format!(
            "[[sources]]\nlocation = 'shop'\n[[sources]]\nlocation = 'file://{}'\n{settings}",
            fixture.path("far").display()
        ),
    );
    fixture
}

#[test]
fn a_remote_that_is_down_keeps_its_rows_and_the_others_go_on() {
    let fixture = with_remote("");
    let set_up = |is_up: bool| {
        if is_up {
            fs::rename(fixture.path("away"), fixture.path("far"))
        } else {
            fs::rename(fixture.path("far"), fixture.path("away"))
        }
    };
    set_up(false).unwrap();
    fixture.fails(&["index", "--pipeline", "pipeline.toml"], 1, &["cannot fetch"]);
    assert_eq!(fixture.value("SELECT count(*) FROM files"), "5");
    set_up(true).unwrap();
    fixture.ok(&["index"]);

    set_up(false).unwrap();
    fixture.git(&["rm", "-q", "core/src/main/java/shop/Buffer.java"]);
    fixture.commit("");
    fixture.fails(&["index"], 1, &["far keeps its last rows", "git ls-remote"]);
    assert_has(&fixture.ok(&["status"]), &["FAILING"]);
    assert_eq!(fixture.sql("SELECT unresolved FROM calls WHERE repo = 'far'"), ["missing type shop.Buffer"]);
    fixture.verify();

    set_up(true).unwrap();
    git(&fixture.path("far"), &["branch", "-m", "main", "trunk"]);
    let newer = commit(&fixture.path("far"), "//- Other.java\nclass Other {}");
    assert_eq!(fixture.json(&["index"])["commits"]["far"], *newer);
    assert!(!fixture.ok(&["status"]).contains("FAILING"));
}

#[test]
fn a_watcher_retries_a_remote_until_it_is_back() {
    let fixture = with_remote("[remotes]\npoll_seconds = 1");
    let mut watcher = fixture.watch(&["--pipeline", "pipeline.toml"]);
    watcher.next_snapshot();
    fs::rename(fixture.path("far"), fixture.path("away")).unwrap();
    watcher.until(|snapshot| snapshot["failures"]["far"].is_string());
    let (near, far) = (
        fixture.commit("//- Near.java\nclass Near {}"),
        commit(&fixture.path("away"), "//- Other.java\nclass Other {}"),
    );
    watcher.until(|snapshot| snapshot["commits"]["shop"] == *near);
    fs::rename(fixture.path("away"), fixture.path("far")).unwrap();
    watcher.until(|snapshot| snapshot["commits"]["far"] == *far && snapshot["failures"]["far"].is_null());
}

#[test]
fn a_remote_that_never_answers_times_out() {
    let fixture = Fixture::empty();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("git://{}/shop", silent.local_addr().unwrap());
    fixture.fails(
        &["index", &url, "--pipeline", &fixture.file("pipeline.toml", "[remotes]\ntimeout_seconds = 1")],
        1,
        &["did not finish within 1 s"],
    );
}
