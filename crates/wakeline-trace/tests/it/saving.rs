use std::fs;
use std::io::ErrorKind;
use std::sync::Arc;

use wakeline_core::yield_now;
use wakeline_trace::{Format, Timeline, TimelineFile};

use crate::{child_and_parent, observe, yield_times};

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

/// The events of a trace, in an order and with arrow ids that don't depend on when it was saved.
fn events(text: &[u8]) -> Vec<String> {
    let mut trace: serde_json::Value = serde_json::from_slice(text).unwrap();
    let events = trace["traceEvents"].as_array_mut().unwrap().iter_mut();
    let mut events = Vec::from_iter(events.map(|event| {
        event.as_object_mut().unwrap().remove("id");
        event.to_string()
    }));
    events.sort();
    events.push(trace["otherData"].to_string());
    events
}

#[test]
fn a_file_updated_at_any_step_holds_what_one_save_would() {
    for (name, format) in [("run.json", Format::Json), ("run.svg", Format::Svg)] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        let timeline = Arc::new(Timeline::new());
        let mut file = TimelineFile::new(timeline.clone(), &path).unwrap();
        let recorded = timeline.clone();
        let task = observe(timeline, move |handle| {
            let spawner = handle.clone();
            handle.spawn(async move {
                for step in 0..6 {
                    child_and_parent(&spawner);
                    if step == 3 {
                        fs::remove_file(&path).unwrap();
                    }
                    file.update().unwrap();
                    let (updated, mut whole) = (fs::read(&path).unwrap(), Vec::new());
                    recorded.write(format, &mut whole).unwrap();
                    match format {
                        Format::Json => assert_eq!(events(&updated), events(&whole)),
                        _ => assert!(updated == whole),
                    }
                    yield_now().await;
                }
            })
        });
        wakeline_executor::block_on(task).unwrap();
    }
}

#[test]
fn a_file_that_follows_a_full_timeline_stays_bounded_and_has_the_latest_events() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.json");
    let timeline = Arc::new(Timeline::with_capacity(30));
    let mut file = TimelineFile::new(timeline.clone(), &path).unwrap();
    for _ in 0..20 {
        let (_, parent) = observe(timeline.clone(), child_and_parent);
        file.update().unwrap();
        let saved = events(&fs::read(&path).unwrap());
        let end = format!("task {parent} completed");
        assert!(saved.iter().any(|event| event.contains(&end)));
        assert!(
            saved
                .iter()
                .filter(|event| event.contains(" completed"))
                .count()
                <= 12
        );
    }
}

#[test]
fn the_work_of_an_update_does_not_grow_with_what_was_saved_before() {
    for name in ["run.json", "run.svg"] {
        let folder = tempfile::tempdir().unwrap();
        let timeline = Arc::new(Timeline::new());
        let mut file = TimelineFile::new(timeline.clone(), folder.path().join(name)).unwrap();
        let mut allocations_after = |tasks| {
            observe(timeline.clone(), move |handle| {
                (0..tasks).for_each(|_| yield_times(1)(handle))
            });
            allocation_counter::measure(|| file.update().unwrap()).count_total
        };
        let [_, early, _, late] = [100, 10, 2_000, 10].map(&mut allocations_after);
        assert!(
            late < early * 2,
            "{name}: {early} allocations, and then {late}"
        );
    }
}
