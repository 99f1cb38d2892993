//! What a connection is doing, as task dumps and the shutdown's error show it.
//!
//! Only a request's method and path are shown. Its query and headers may hold secrets.

use std::fmt::{self, Display};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use hyper::body::{Body, Frame, SizeHint};
use hyper::{Method, Request, Uri};
use slab::Slab;
use wakeline_core::util::lock;

/// The most items of a list that are shown.
const MAX_LISTED: usize = 10;
/// The most characters of a method or a path that are shown.
const MAX_CHARACTERS: usize = 200;

/// The name of a connection's task.
pub(super) struct Activity {
    peer: Option<String>,
    /// Whether any request has come. Only the connection's task uses it.
    pub(super) has_request: AtomicBool,
    pub(super) is_http2: AtomicBool,
    requests: Mutex<Slab<RequestLine>>,
}

impl Activity {
    pub(super) fn new(peer: Option<String>) -> Arc<Self> {
        Arc::new(Self {
            peer,
            has_request: AtomicBool::new(false),
            is_http2: AtomicBool::new(false),
            requests: Mutex::default(),
        })
    }

    /// Lists `request` until the entry is dropped.
    pub(super) fn begin<B>(self: &Arc<Self>, request: &Request<B>) -> Entry {
        self.has_request.store(true, Relaxed);
        let line = RequestLine(request.method().clone(), request.uri().clone());
        let key = lock(&self.requests).insert(line);
        Entry {
            activity: self.clone(),
            key,
        }
    }

    fn peer(&self) -> &str {
        self.peer.as_deref().unwrap_or("an unnamed peer")
    }
}

impl Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let requests = lock(&self.requests);
        let peer = self.peer();
        let lines = list(requests.iter().map(|(_, line)| line), ", ");
        match (requests.is_empty(), self.is_http2.load(Relaxed)) {
            (true, false) => write!(f, "idle connection from {peer}"),
            (true, true) => write!(f, "idle HTTP/2 connection from {peer}"),
            (false, false) => write!(f, "{lines} from {peer}"),
            (false, true) => write!(f, "HTTP/2 connection from {peer} ({lines})"),
        }
    }
}

/// Joins the first few `items`, and counts the rest.
pub(super) fn list(mut items: impl Iterator<Item: Display>, separator: &str) -> String {
    let mut shown = Vec::from_iter(items.by_ref().take(MAX_LISTED).map(|it| it.to_string()));
    if let more @ 1.. = items.count() {
        shown.push(format!("and {more} more"));
    }
    shown.join(separator)
}

#[derive(Clone)]
struct RequestLine(Method, Uri);

impl Display for RequestLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.MAX_CHARACTERS$} ", self.0.as_str())?;
        // hyper lets a path hold UTF-8, and so characters that control a terminal.
        for c in self.1.path().chars().take(MAX_CHARACTERS) {
            if c.is_ascii_graphic() {
                write!(f, "{c}")?;
            } else {
                for byte in c.encode_utf8(&mut [0; 4]).bytes() {
                    write!(f, "%{byte:02X}")?;
                }
            }
        }
        Ok(())
    }
}

/// A request in its connection's list.
pub(super) struct Entry {
    activity: Arc<Activity>,
    key: usize,
}

impl Entry {
    /// The name for a task that serves only this request.
    pub(super) fn task_name(&self) -> Arc<dyn Display + Send + Sync> {
        let line = lock(&self.activity.requests).get(self.key).cloned();
        Arc::new(RequestName(
            line.expect("the entry is listed"),
            self.activity.clone(),
        ))
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        lock(&self.activity.requests).remove(self.key);
    }
}

struct RequestName(RequestLine, Arc<Activity>);

impl Display for RequestName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} from {}", self.0, self.1.peer())
    }
}

pin_project_lite::pin_project! {
    /// A response body that keeps its request listed.
    pub(super) struct Listed<B> {
        #[pin]
        pub(super) body: B,
        pub(super) entry: Entry,
    }
}

impl<B: Body> Body for Listed<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        self.project().body.poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
