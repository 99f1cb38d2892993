//! Runs `fetch` against a server on loopback.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Barrier};
use std::{fs, thread};

use tempfile::TempDir;
use wakeline_testkit::{example, watchdog};

/// Answers most requests with their own target, after calling `before`. Returns the base URL.
fn serve(before: impl Fn() + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let before = Arc::new(before);
    thread::spawn(move || {
        for socket in listener.incoming() {
            let before = before.clone();
            thread::spawn(move || answer(socket.unwrap(), &*before));
        }
    });
    url
}

fn answer(mut socket: TcpStream, before: impl Fn()) {
    let lines = BufReader::new(&socket).lines().map(Result::unwrap);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let target = head[0].split(' ').nth(1).unwrap();
    before();
    let rest = match target {
        "/missing" => "404 Not Found\r\n\r\nsorry".to_owned(),
        "/cut" | "/stalled" => "200 OK\r\nContent-Length: 99\r\n\r\nstart".to_owned(),
        "/moved" => "302 Found\r\nLocation: /elsewhere\r\n\r\n".to_owned(),
        _ => format!("200 OK\r\n\r\n{target}"),
    };
    write!(socket, "HTTP/1.1 {rest}").unwrap();
    if target == "/stalled" {
        let _ = socket.read(&mut [0]);
    }
}

/// A working folder, in which `fetch` saves to `out`.
struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("out")).unwrap();
        Self(folder)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    fn command(&self, args: &[impl AsRef<std::ffi::OsStr>]) -> Command {
        let mut command = example("fetch");
        command.current_dir(&self.0).args(["-o", "out"]).args(args);
        command
    }

    /// Whether it succeeded, and all that it printed.
    fn fetch(&self, args: &[impl AsRef<std::ffi::OsStr>]) -> (bool, String) {
        let mut command = self.command(args);
        let output = watchdog(move || command.output().unwrap());
        let text = String::from_utf8([output.stdout, output.stderr].concat());
        (output.status.success(), text.unwrap())
    }

    #[track_caller]
    fn holds<const N: usize>(&self, expected: [(&str, &str); N]) {
        let entries = fs::read_dir(self.0.path().join("out"))
            .unwrap()
            .map(Result::unwrap);
        let files: BTreeMap<_, _> = entries
            .map(|entry| {
                (
                    entry.file_name().into_string().unwrap(),
                    fs::read_to_string(entry.path()).unwrap(),
                )
            })
            .collect();
        assert_eq!(
            files,
            expected
                .map(|(name, text)| (name.into(), text.into()))
                .into()
        );
    }
}

#[test]
fn a_list_is_read_as_people_save_it() {
    let url = serve(|| {});
    let list = format!("# my files\n\n  {url}/a.txt \t\n{url}/é#part # a note\n \n{url}/moved");
    let utf16 = format!("\u{feff}{list}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let windows = format!("\u{feff}{}\r\n", list.replace('\n', "\r\n"));
    for bytes in [
        list.clone().into(),
        windows.into(),
        list.replace('\n', "\r").into_bytes(),
        utf16,
    ] {
        let scratch = Scratch::new();
        scratch.write("urls", bytes);
        let (succeeded, text) = scratch.fetch(&["-i", "urls"]);
        assert!(succeeded && text.contains("3 saved, 0 failed"), "{text}");
        let first: Vec<_> = text.lines().nth(1).unwrap().split_whitespace().collect();
        assert_eq!((&first[..3], first[6]), (&["200", "6", "B"][..], "a.txt"));
        scratch.holds([
            ("a.txt", "/a.txt"),
            ("é", "/%C3%A9"),
            ("moved", "/elsewhere"),
        ]);
    }
}

#[test]
fn a_bad_line_is_reported_and_the_rest_go_on() {
    let (url, scratch) = (serve(|| {}), Scratch::new());
    let lines = format!("nonsense\r\n{url}/a {url}/b\r\n{url}/good\r\n{url}/caf");
    scratch.write("urls", [lines.as_bytes(), b"\xe9"].concat());
    let (succeeded, text) = scratch.fetch(&["-i", "urls", "-i", "absent"]);
    for words in [
        "urls:1: invalid URL \"nonsense\"",
        "urls:2: expected one URL",
        "urls:4: the line is not UTF-8",
        "absent: ",
    ] {
        assert!(!succeeded && text.contains(words), "{words}\n{text}");
    }
    scratch.holds([("good", "/good")]);
}

#[test]
fn a_failed_download_is_reported_and_leaves_nothing() {
    let (url, scratch) = (serve(|| {}).replace("//", "//me:secret@"), Scratch::new());
    scratch.write("out/cut", "older");
    let (succeeded, text) =
        scratch.fetch(&["/missing", "/cut", "/good"].map(|path| url.clone() + path));
    for words in ["answered 404 Not Found", "truncated", "1 saved, 2 failed"] {
        assert!(
            !succeeded && text.contains(words) && !text.contains("secret"),
            "{words}\n{text}"
        );
    }
    scratch.holds([("cut", "older"), ("good", "/good")]);
}

#[test]
fn no_file_is_overwritten() {
    let (url, scratch) = (serve(|| {}), Scratch::new());
    scratch.write("out/a.tar.gz", "older");
    let (succeeded, text) = scratch.fetch(&[
        "-j1".into(),
        url.clone() + "/x/a.tar.gz",
        url + "/y/a.tar.gz",
    ]);
    assert!(succeeded, "{text}");
    scratch.holds([
        ("a.tar.gz", "older"),
        ("a-2.tar.gz", "/x/a.tar.gz"),
        ("a-3.tar.gz", "/y/a.tar.gz"),
    ]);
}

#[test]
fn no_url_names_anything_but_a_plain_file_in_the_folder() {
    let (url, scratch) = (serve(|| {}), Scratch::new());
    let long = format!("/{}", "x".repeat(300));
    let files = [
        ("_.._up", "/..%2F..%2Fup"),
        ("_tmp_absolute", "/%2Ftmp%2Fabsolute"),
        ("C__back", "/C%3A%5Cback"),
        ("profile", "/.profile"),
        ("a__b", "/a%00%1Bb"),
        ("_nul.txt", "/nul.txt"),
        ("index.html", "/folder/?a=/b"),
        (&long[1..=200], &long),
    ];
    let (succeeded, text) = scratch.fetch(&files.map(|(_, path)| url.clone() + path));
    assert!(succeeded, "{text}");
    scratch.holds(files);
    assert_eq!(fs::read_dir(&scratch.0).unwrap().count(), 1);
}

#[test]
fn a_name_keeps_its_script_but_not_what_reorders_text() {
    let (url, scratch) = (serve(|| {}), Scratch::new());
    let names = [
        "हिन्दी.txt",
        "ไม้.txt",
        "cafe\u{301}",
        "می\u{200c}شود",
        "a\u{202e}txt.exe",
    ];
    let (succeeded, text) = scratch.fetch(&names.map(|name| format!("{url}/{name}")));
    assert!(succeeded, "{text}");
    for name in names {
        let saved = scratch
            .0
            .path()
            .join("out")
            .join(name.replace('\u{202e}', "_"));
        assert!(saved.exists(), "{name}: {text}");
    }
}

#[test]
fn as_many_downloads_run_at_once_as_the_limit_allows() {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    static RUNNING: AtomicUsize = AtomicUsize::new(0);
    static THREE: Barrier = Barrier::new(3);
    // Two servers, so that the client's limit for each host is not what is being tested.
    let servers = [(); 2].map(|()| {
        serve(|| {
            assert!(RUNNING.fetch_add(1, SeqCst) < 3);
            THREE.wait();
            RUNNING.fetch_sub(1, SeqCst);
        })
    });
    let urls = (0..12).map(|n| format!("{}/{n}", servers[n % 2]));
    let (succeeded, text) = Scratch::new().fetch(&Vec::from_iter(urls.chain(["-j3".into()])));
    assert!(succeeded && text.contains("12 saved"), "{text}");
}

#[cfg(unix)]
#[test]
fn an_interrupt_removes_the_partial_files() {
    let scratch = Scratch::new();
    let mut command = scratch.command(&[serve(|| {}) + "/stalled"]);
    let child = command
        .stdout(std::process::Stdio::piped())
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    wakeline_testkit::eventually("the download starts", || {
        let mut files = fs::read_dir(scratch.0.path().join("out")).unwrap();
        files.any(|file| file.unwrap().metadata().unwrap().len() > 0)
    });
    let interrupt = format!("kill -INT {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &interrupt])
            .status()
            .unwrap()
            .success()
    );
    let output = watchdog(|| child.wait_with_output().unwrap());
    assert_eq!(
        (output.status.code(), &output.stderr[..]),
        (Some(1), &b"fetch: interrupted\n"[..])
    );
    scratch.holds([]);
}
