use std::fs;
use std::io::ErrorKind;

use wakeline_trace::Timeline;

#[test]
fn the_extension_picks_the_format_even_with_nothing_recorded() {
    let folder = tempfile::tempdir().unwrap();
    let saved = |name| {
        let path = folder.path().join(name);
        fs::write(&path, "x".repeat(100_000)).unwrap();
        Timeline::new().save(&path).unwrap();
        fs::read_to_string(path).unwrap()
    };
    assert!(serde_json::from_str::<serde_json::Value>(&saved("run.json")).is_ok());
    assert!(roxmltree::Document::parse(&saved("run.SVG")).is_ok());
}

#[test]
fn errors_name_the_path_and_an_unknown_extension_touches_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let notes = folder.path().join("notes.txt");
    fs::write(&notes, "keep").unwrap();
    let error = Timeline::new().save(&notes).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    assert!(
        error
            .to_string()
            .contains(r#"notes.txt": the name must end in .json"#)
    );
    assert_eq!(fs::read_to_string(notes).unwrap(), "keep");

    let missing = folder.path().join("missing").join("run.svg");
    let error = Timeline::new().save(missing).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound);
    assert!(error.to_string().contains("run.svg"));
}
