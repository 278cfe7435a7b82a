"""What editors meet: alerts, the desk and its pages."""
