//! Crawls small sites on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Output;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use wakeline_testkit::{example, watchdog};

struct Site {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Site {
    /// `respond` turns a path into a response, from the status code on.
    fn start(respond: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let shared = Arc::new((respond, requests.clone()));
        thread::spawn(move || {
            for stream in listener.incoming() {
                let (mut stream, shared) = (stream.unwrap(), shared.clone());
                thread::spawn(move || {
                    let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                    let path = head[0].split(' ').nth(1).unwrap();
                    shared.1.lock().unwrap().push(path.to_owned());
                    let _ = write!(stream, "HTTP/1.0 {}", shared.0(path));
                });
            }
        });
        Self { url, requests }
    }

    fn crawl(&self, options: &str) -> Output {
        let mut command = example("crawler");
        command.arg(&self.url).args(options.split(' '));
        watchdog(move || command.output().unwrap())
    }

    fn requests(&self) -> String {
        let mut requests = self.requests.lock().unwrap().clone();
        requests.sort();
        requests.join(" ")
    }
}

fn ok(body: &str) -> String {
    format!("200 OK\r\nContent-Type: text/html\r\n\r\n{body}")
}

fn linking(targets: &str) -> String {
    let link = |target| format!("<a href='{target}'>link</a>");
    ok(&targets.split(' ').map(link).collect::<String>())
}

fn missing() -> String {
    "404 Not Found\r\n\r\n".into()
}

#[test]
fn each_page_of_the_origin_is_fetched_once_and_no_other() {
    let other = Site::start(|_| missing());
    let elsewhere = other.url.clone();
    let site = Site::start(move |path| match path {
        "/" => linking(&format!("a a#top /?x&amp;y moved away {elsewhere}")),
        "/a" => ok("<base href=/b/><A HREF=c></A><script>'<a href=no>'</script><!--<a href=no>-->"),
        "/moved" => "301 Moved\r\nLocation: /new\r\n\r\n".into(),
        "/away" => format!("302 Found\r\nLocation: {elsewhere}\r\n\r\n"),
        "/new" => linking("/"),
        _ => missing(),
    });
    let output = site.crawl("--delay 0");
    assert!(output.status.success(), "{output:?}");
    let expected = "/ /?x&y /a /away /b/c /moved /new /robots.txt";
    assert_eq!(site.requests(), expected);
    assert_eq!(other.requests(), "");
    let listing = String::from_utf8_lossy(&output.stdout);
    assert!(listing.contains(&format!("404 {}/b/c\n", site.url)));
    assert_eq!(listing.lines().count(), 7);
}

#[test]
fn robots_txt_is_obeyed() {
    const RULES: &str = "User-agent: *\nDisallow: /\n\n\
        User-Agent: Wakeline-Crawler\nUser-agent: other\nDisallow: /private # secret\n\
        Allow: /private/open\nDisallow: /*.pdf$\nDisallow: /café\nDisallow:\n";
    let site = Site::start(|path| match path {
        "/robots.txt" => ok(RULES),
        _ => linking("/private/x /private/open /a.pdf /a.pdf.html /café /%70rivate"),
    });
    assert!(site.crawl("--delay 0").status.success());
    assert_eq!(site.requests(), "/ /a.pdf.html /private/open /robots.txt");
}

#[test]
fn nothing_is_crawled_if_robots_txt_fails() {
    let site = Site::start(|_| "503 Service Unavailable\r\n\r\n".into());
    let output = site.crawl("--delay 0");
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("503"));
    assert_eq!(site.requests(), "/robots.txt");
}

#[test]
fn an_endless_site_is_crawled_slowly_and_up_to_the_limit() {
    for (robots, delay) in [("", 50), ("User-agent: *\nCrawl-delay: 0.05", 0)] {
        let site = Site::start(move |path| match path {
            "/robots.txt" => ok(robots),
            _ => linking(&format!("{path}a {path}b {path}c {path}d")),
        });
        let start = Instant::now();
        site.crawl(&format!("--pages 4 --delay {delay}"));
        assert!(start.elapsed() >= Duration::from_millis(4 * 50));
        assert_eq!(site.requests(), "/ /a /b /c /robots.txt");
    }
}

#[test]
fn the_concurrency_limit_is_reached_and_not_passed() {
    let (active, peak) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let (three, seen_peak) = (Barrier::new(3), peak.clone());
    let site = Site::start(move |path| match path {
        "/robots.txt" => missing(),
        "/" => linking("1 2 3 4 5 6 7 8 9"),
        _ => {
            seen_peak.fetch_max(active.fetch_add(1, SeqCst) + 1, SeqCst);
            three.wait();
            // Gives a request beyond the limit the time to show itself.
            thread::sleep(Duration::from_millis(20));
            active.fetch_sub(1, SeqCst);
            ok("")
        }
    });
    assert!(site.crawl("--delay 0 --concurrency 3").status.success());
    assert_eq!(peak.load(SeqCst), 3);
}

#[test]
fn there_is_no_default_url() {
    let output = example("crawler").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("<URL>"));
}
