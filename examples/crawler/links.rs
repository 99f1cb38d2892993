//! The links of an HTML page.

use html5gum::{DefaultEmitter, Token, Tokenizer};
use wakeline::http::Url;

/// Where the `<a>` tags of `html`, which came from `page`, lead.
pub(crate) fn find(html: &str, page: &Url) -> Vec<Url> {
    let mut emitter = DefaultEmitter::default();
    // So that the text of a script is not taken for tags.
    emitter.naively_switch_states(true);
    let (mut base, mut targets) = (None, Vec::new());
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
        if let Token::StartTag(tag) = token
            && let Some(href) = tag.attributes.get(&b"href"[..])
        {
            let href = String::from_utf8_lossy(href).into_owned();
            match &tag.name[..] {
                b"a" => targets.push(href),
                b"base" if base.is_none() => base = page.join(&href).ok(),
                _ => {}
            }
        }
    }
    let base = base.as_ref().unwrap_or(page);
    targets.iter().flat_map(|href| base.join(href)).collect()
}
