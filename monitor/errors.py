"""The errors that the monitor raises on purpose. Each message names the input, the cause and the mend.

MonitorError
├── SettingsError   a flag, variable or settings file is wrong
├── InputError      a file or a record cannot be read
├── ModelError      a model is missing or damaged, or its device is not there
├── BrokerError     Kafka cannot be reached, or its topics are wrong
└── StorageError    stored state is in use, damaged or from a newer release
"""


class MonitorError(Exception):
    """Its message is fit to show to a user."""


class SettingsError(MonitorError):
    pass


class InputError(MonitorError):
    pass


class ModelError(MonitorError):
    pass


class BrokerError(MonitorError):
    pass


class StorageError(MonitorError):
    pass
