"""Verify a folder of Soda contracts in one process. Soda's command line would need one process for each."""

import json
import sys
from pathlib import Path

from soda_core.common.yaml import ContractYamlSource, DataSourceYamlSource
from soda_core.contracts.contract_verification import ContractVerificationSession

folder = Path(sys.argv[1])
session = ContractVerificationSession.execute(
    contract_yaml_sources=[ContractYamlSource.from_file_path(str(path)) for path in folder.glob("*.contract.yml")],
    data_source_yaml_sources=[DataSourceYamlSource.from_file_path(str(folder / "source.yml"))],
)
checks = [
    {"name": result.check.name, "status": result.outcome.name.lower(), "failing_rows": result.threshold_value}
    for contract in session.contract_verification_results
    for result in contract.check_results
]
print(json.dumps({"checks": checks}))
sys.exit(not session.is_ok)
