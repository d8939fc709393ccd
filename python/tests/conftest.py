import io
import subprocess

import pandas as pd
import pytest

import gpusched

CLUSTER = "v100:3x4,k80:2x4"


@pytest.fixture(scope="session")
def jobs():
    return gpusched.generate(200, preset="gavel-multi", load=0.6, cluster=CLUSTER, seed=1)


def table(*rows, columns="job_id,submit_time,num_gpus,duration"):
    return pd.DataFrame(rows, columns=columns.split(","))


def from_shell(pipeline):
    """The output of the commands on the PATH, read by pandas alone."""
    text = subprocess.run(
        ["bash", "-o", "pipefail", "-c", pipeline], capture_output=True, check=True
    )
    return pd.read_csv(io.BytesIO(text.stdout))
