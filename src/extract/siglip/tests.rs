use super::*;
use crate::extract::Models;

#[test]
fn long_pictures_are_decoded_larger() {
    assert_eq!(longer_side([4000, 3000]), LEAST_LONGER_SIDE);
    assert_eq!(longer_side([2000, 8000]), 4 * LEAST_SHORTER_SIDE);
    assert_eq!(longer_side([60_000, 1]), MOST_ASKED_SIDE);
}

#[tokio::test]
#[ignore = "downloads google/siglip-base-patch16-224"]
async fn texts_get_the_tokens_that_transformers_gives() {
    #[expect(deprecated, reason = "reqwest needs a provider")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let downloads = tempfile::TempDir::new().unwrap();
    let models = Models::new(None, downloads.path().into(), "");
    models.ready(Model::Siglip).await.unwrap();
    let network = ChosenModel::new(&models, Model::Siglip, &mut None).unwrap().network().unwrap();

    const END: u32 = 1;
    for line in include_str!("tokens.ndjson").lines() {
        let (text, mut expected): (String, Vec<u32>) = serde_json::from_str(line).unwrap();
        let ids = network.siglip().token_ids(&text).unwrap();
        expected.resize(ids.len(), END);
        assert_eq!(ids[..], expected, "{text:?}");
    }
}
