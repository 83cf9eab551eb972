import pytest

from uav_mod.cli.main import main

from ..runtime.fixtures import machine, no_gpu, own_cache, small_words  # noqa: F401

pytestmark = pytest.mark.usefixtures("own_cache")


@pytest.mark.usefixtures("no_gpu")
def test_with_no_gpu_it_fails_in_one_line(capsys):
    assert main(["build-engines"]) == 1
    assert (
        capsys.readouterr().err
        == "uav-mod build-engines: error: backend tensorrt cannot run: no NVIDIA GPU was found\n"
    )


@pytest.mark.usefixtures("machine")
def test_it_builds_what_doctor_says_is_missing(capsys):
    words = ["--size", "320x256", *small_words(threads=None)]
    main(["doctor", *words])
    assert "fix: uav-mod build-engines --size 320x256" in capsys.readouterr().out
    assert main(["build-engines", *words]) == 0
    assert capsys.readouterr().out.count("built, and within") >= 3
    main(["doctor", *words])
    assert "ok      engines: built for 320x256" in capsys.readouterr().out
