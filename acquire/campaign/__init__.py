"""Plates that belong together: what they teach each other, and their results as one."""

from .campaign import Campaign, open_campaign
from .combine import Combined, combine
from .exporting import chosen_wells, export_campaign
from .folder import folder_to_show, is_campaign
from .manifest import CampaignGroup, PlateWell
from .members import has_joined
from .starting import with_campaign

__all__ = [
    "Campaign",
    "CampaignGroup",
    "Combined",
    "PlateWell",
    "chosen_wells",
    "combine",
    "export_campaign",
    "folder_to_show",
    "has_joined",
    "is_campaign",
    "open_campaign",
    "with_campaign",
]
