"""`chainwf schema`"""

import json


def schema() -> None:
    """Print the JSON Schema of workflow files, with the plug-ins that are installed."""
    from chainwf.components.reference import json_schema

    print(json.dumps(json_schema(), indent=1))
