import numpy as np
import pytest

from radiocnn_modules import get_results
from radiocnn_modules.cnnClassifier import cnnClassifier
from radiocnn_modules.errors import InputError
from radiocnn_modules.networks.model import shipped_models
from radiocnn_modules.qualityCut import qualityCut
from tests.stations import begun, column, description_of, loaded, make_event, run, selectors, traces_of


@pytest.mark.parametrize("model", shipped_models())
def test_each_antenna_gets_its_own_score_and_keeps_its_traces(model):
    evt, station, det = make_event()
    for channel_id in (2, 3):
        station.add_channel(make_event(height=0)[1].get_channel(channel_id), overwrite=True)
    before, classifier = traces_of(station), begun(cnnClassifier, model=model)
    classifier.run(evt, station, det)
    scores = column(station, "score")
    assert scores[1] < 0.6 < 0.9 < min(scores[0], scores[2])
    assert get_results(station).model == model
    np.testing.assert_array_equal(traces_of(station), before)
    classifier.run(evt, station, det)
    assert column(station, "score") == scores


@pytest.mark.filterwarnings("ignore:The structure of `inputs`")
def test_the_authors_classifier_gives_the_scores_of_keras(reference_data):
    keras = pytest.importorskip("keras")
    path = reference_data / "ant1_classifier.h5"
    classifier, scores, inputs = begun(cnnClassifier, model=path), [], []
    for seed, height in enumerate(np.linspace(0, 8, 20)):
        evt, station, det = make_event(height=height, seed=seed)
        classifier.run(evt, station, det)
        scores += column(station, "score")
        inputs += [pair.T / np.abs(pair).max() for pair in traces_of(station).reshape(3, 2, 1000)]
    expected = np.asarray(keras.models.load_model(path, compile=False)(np.array(inputs)))[:, 0]
    assert np.count_nonzero((expected > 0.05) & (expected < 0.95)) > 10
    np.testing.assert_allclose(scores, expected, atol=1e-4)


def test_a_foreign_classifier_needs_a_line_of_its_own(reference_data):
    arguments = make_event()
    run(
        [begun(cnnClassifier, model=reference_data / "ant1_classifier.h5"), selectors("paper")[1]], *arguments
    )
    with pytest.raises(InputError, match="different models"):
        begun(qualityCut).run(*arguments)
    assert begun(qualityCut, intercept=0.6).run(*arguments)


def test_an_unknown_model_lists_the_shipped_ones():
    with pytest.raises(InputError, match=r"no model 'papr'.*paper"):
        begun(cnnClassifier, model="papr")


@pytest.mark.parametrize("model", shipped_models())
def test_traces_that_the_model_cannot_take_are_refused(model, tmp_path):
    with pytest.raises(InputError, match="cannot hold the model's band"):
        evt, station, det = make_event()
        for channel in station.iter_channels():
            channel.resample(0.5)
        begun(cnnClassifier, model=model).run(evt, station, det)
    description = description_of()
    description["channels"][6] = description["channels"][0] | {"channel_id": 6}
    evt, station, _ = make_event()
    with pytest.raises(InputError, match="channel_group_id"):
        begun(cnnClassifier, model=model).run(evt, station, loaded(tmp_path, description))
