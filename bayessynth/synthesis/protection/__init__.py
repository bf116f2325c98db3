"""What stands between a method's draw and a release: bounds, calibration, a smooth tail and the cap."""
