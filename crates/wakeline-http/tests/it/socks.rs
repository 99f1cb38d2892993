//! SOCKS5, against a scripted proxy that is also the server behind it.

use std::io::Read;

use wakeline_http::{ErrorKind, Proxy, Result};

use crate::connecting::Fake;
use crate::server::{Server, reply};
use crate::{SHORT, builder, fails, run, text};

type Step = (&'static [u8], &'static [u8]);

const ANONYMOUS: Step = (b"\x05\x01\0", b"\x05\0");
const ASKS_PASSWORD: Step = (b"\x05\x02\0\x02", b"\x05\x02");
const BY_NAME: &[u8] = b"\x05\x01\0\x03\x0aknown.test\0\x50";

/// Goes through a proxy that expects and answers `steps`, and then echoes the request's head.
async fn through(start: &str, steps: Vec<Step>) -> Result<String> {
    let server = Server::start(move |mut peer| {
        for (expected, answer) in &steps {
            let mut message = vec![0; expected.len()];
            peer.stream.read_exact(&mut message)?;
            assert_eq!(message, *expected);
            peer.send(answer)?;
        }
        peer.serve(|request| reply("", &request.head))
    });
    let client = builder().proxy(Proxy::all(format!("{start}{}", server.address))?);
    let client = client.dns_resolver(Fake(vec![([127, 0, 0, 9], 0).into()]));
    text(client.build()?.get("http://known.test/a")).await
}

#[test]
fn socks5_sends_an_address_and_socks5h_a_name() {
    run(async {
        let by_address: Step = (
            b"\x05\x01\0\x01\x7f\0\0\x09\0\x50",
            b"\x05\0\0\x01\0\0\0\0\0\0",
        );
        let head = through("socks5://", vec![ANONYMOUS, by_address])
            .await
            .unwrap();
        assert!(
            head.starts_with("GET /a HTTP/1.1\r\nhost: known.test\r\n"),
            "{head}"
        );

        let steps = vec![
            ASKS_PASSWORD,
            (b"\x01\x03a:b\x02p@", b"\x01\0"),
            (BY_NAME, b"\x05\0\0\x03\x01x\0\0"),
        ];
        let head = through("socks5h://a%3Ab:p%40@", steps).await.unwrap();
        assert!(
            head.starts_with("GET /a ") && !head.contains("authorization"),
            "{head}"
        );
    });
}

#[test]
fn each_refusal_is_explained() {
    run(async {
        let cases: [(_, Vec<Step>, _); 4] = [
            (
                "",
                vec![(ANONYMOUS.0, b"\x05\xff")],
                "requires authentication",
            ),
            (
                "",
                vec![(ANONYMOUS.0, b"HTTP/1.1 400")],
                "does not speak SOCKS5",
            ),
            (
                "",
                vec![ANONYMOUS, (BY_NAME, b"\x05\x05\0\x01")],
                "the host refused",
            ),
            (
                "a:secret@",
                vec![ASKS_PASSWORD, (b"\x01\x01a\x06secret", b"\x01\x01")],
                "rejected",
            ),
        ];
        for (credentials, steps, words) in cases {
            let outcome = through(&format!("socks5h://{credentials}"), steps).await;
            assert!(
                !fails(outcome, ErrorKind::Connect, words)
                    .to_string()
                    .contains("secret")
            );
        }
        let silent = Server::start(|mut peer| peer.drain());
        let proxy = Proxy::all(format!("socks5h://{}", silent.address)).unwrap();
        let client = builder()
            .proxy(proxy)
            .connect_timeout(SHORT)
            .build()
            .unwrap();
        fails(
            text(client.get("http://known.test/")).await,
            ErrorKind::Timeout,
            "the proxy",
        );
    });
}
