"""What the front ends for other tools' files share."""
