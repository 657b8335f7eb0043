"""The Plackett-Luce distribution and its fit."""
