//! The web console: static files, compiled into the binary, that use only the public API.

use axum::Router;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

/// Nothing inline and nothing from another host. Trusted Types make it an error to parse any string
/// as HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! embed {
    ($($path:literal,)*) => { &[$(($path, include_str!($path))),*] };
}

/// Each file's path below this folder, and its text.
const FILES: &[(&str, &str)] = embed![
    "icon.svg",
    "index.html",
    "scripts/analysis.js",
    "scripts/api.js",
    "scripts/choice.js",
    "scripts/collection.js",
    "scripts/controls.js",
    "scripts/create.js",
    "scripts/details.js",
    "scripts/dialog.js",
    "scripts/dom.js",
    "scripts/drop.js",
    "scripts/duplicates/card.js",
    "scripts/duplicates/compare.js",
    "scripts/duplicates/distinct.js",
    "scripts/duplicates/folder.js",
    "scripts/duplicates/group.js",
    "scripts/duplicates/keys.js",
    "scripts/duplicates/levels.js",
    "scripts/duplicates/library.js",
    "scripts/duplicates/plan.js",
    "scripts/duplicates/reasons.js",
    "scripts/duplicates/review.js",
    "scripts/duplicates/view.js",
    "scripts/figure.js",
    "scripts/files.js",
    "scripts/format.js",
    "scripts/grid.js",
    "scripts/header.js",
    "scripts/icons.js",
    "scripts/job.js",
    "scripts/key.js",
    "scripts/kinds.js",
    "scripts/main.js",
    "scripts/methods.js",
    "scripts/models.js",
    "scripts/originals.js",
    "scripts/plot.js",
    "scripts/preview.js",
    "scripts/region.js",
    "scripts/route.js",
    "scripts/search/blend.js",
    "scripts/search/browse.js",
    "scripts/search/crop.js",
    "scripts/search/curl.js",
    "scripts/search/descriptor.js",
    "scripts/search/editor.js",
    "scripts/search/example.js",
    "scripts/search/feedback.js",
    "scripts/search/gallery.js",
    "scripts/search/options.js",
    "scripts/search/palette.js",
    "scripts/search/results.js",
    "scripts/search/sketch.js",
    "scripts/search/using.js",
    "scripts/search/view.js",
    "scripts/search/words.js",
    "scripts/settings/card.js",
    "scripts/settings/descriptors.js",
    "scripts/settings/public.js",
    "scripts/settings/space.js",
    "scripts/settings/view.js",
    "scripts/shell.js",
    "scripts/signature.js",
    "scripts/tile.js",
    "scripts/upload.js",
    "scripts/welcome.js",
    "styles/base.css",
    "styles/duplicates.css",
    "styles/reports.css",
    "styles/search.css",
    "styles/shell.css",
];

/// Serves the page at `/`, and what it loads under `/console/`.
pub fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().fold(Router::new(), |router, &(path, text)| {
        let route = if path == "index.html" { "/".into() } else { format!("/console/{path}") };
        let (media, tag) =
            (media_type(path), format!("\"{:.24}\"", blake3::hash(text.as_bytes()).to_hex()));
        router.route(
            &route,
            get(async move |request: HeaderMap| respond(&request, media, &tag, text)),
        )
    })
}

fn media_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => unreachable!("{path} has no media type"),
    }
}

fn respond(request: &HeaderMap, media: &str, tag: &str, text: &'static str) -> Response {
    // Browsers ask again each time, so that an upgrade never mixes old modules with new.
    let headers = [
        (header::ETAG, tag),
        (header::CACHE_CONTROL, "no-cache"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    // The header may list several tags, and a compressing proxy puts `W/` before them.
    if request
        .get(header::IF_NONE_MATCH)
        .is_some_and(|sent| sent.to_str().is_ok_and(|sent| sent.contains(tag)))
    {
        return (StatusCode::NOT_MODIFIED, headers).into_response();
    }
    (headers, [(header::CONTENT_TYPE, media)], text).into_response()
}

#[cfg(test)]
mod tests {
    use axum::body::Body;
    use axum::http::Request;
    use tower::ServiceExt;

    use super::*;

    async fn fetch(path: &str, tag: &str) -> Response {
        let request =
            Request::get(path).header(header::IF_NONE_MATCH, tag).body(Body::empty()).unwrap();
        router::<()>().oneshot(request).await.unwrap()
    }

    #[test]
    fn every_file_in_the_folder_is_embedded() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/console");
        for entry in walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap) {
            let path = entry.path().strip_prefix(folder).unwrap();
            if path.extension().is_some_and(|extension| extension != "rs") {
                assert!(FILES.iter().any(|(listed, _)| path == *listed), "add {path:?} to FILES");
            }
        }
    }

    #[tokio::test]
    async fn a_file_is_sent_again_only_when_its_tag_differs() {
        let page = fetch("/", "\"old\"").await;
        assert_eq!(page.status(), StatusCode::OK);
        assert_eq!(page.headers()[header::CONTENT_SECURITY_POLICY], POLICY);
        let tag = page.headers()[header::ETAG].to_str().unwrap();
        assert_eq!(fetch("/", &format!("W/{tag}")).await.status(), StatusCode::NOT_MODIFIED);
        let script = fetch("/console/scripts/main.js", tag).await;
        assert_eq!(script.status(), StatusCode::OK);
        assert_eq!(script.headers()[header::CONTENT_TYPE], "text/javascript; charset=utf-8");
    }
}
