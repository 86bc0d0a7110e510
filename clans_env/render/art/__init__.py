"""The colours and drawings, for any pen: pygame's in `picture/`, or the SVG one here."""
