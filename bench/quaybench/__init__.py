"""Runs the drivers in interleaved rounds, and turns their answers into tables and charts."""
